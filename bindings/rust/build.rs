use std::{env, process::Command};

fn main() {
    println!("cargo:rerun-if-env-changed=RNNT_LIB_DIR");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let folder = env::var("RNNT_LIB_DIR").or_else(|_| ask_pkg_config()).unwrap_or_else(|cause| {
        panic!("cannot find librnnt; set RNNT_LIB_DIR to its folder, or set PKG_CONFIG_PATH.\n{cause}")
    });
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib=rnnt");
}

fn ask_pkg_config() -> Result<String, String> {
    let found = Command::new("pkg-config")
        .args(["--variable=libdir", "--print-errors", "rnnt"])
        .output()
        .map_err(|error| format!("cannot run pkg-config: {error}"))?;
    if !found.status.success() {
        return Err(String::from_utf8_lossy(&found.stderr).into());
    }
    Ok(String::from_utf8_lossy(&found.stdout).trim().into())
}
