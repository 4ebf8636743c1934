use std::process::Command;

fn main() {
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let found = Command::new("pkg-config")
        .args(["--variable=libdir", "--print-errors", "rnnt"])
        .output()
        .expect("cannot run pkg-config");
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    println!("cargo:rustc-link-search=native={}", String::from_utf8_lossy(&found.stdout).trim());
    println!("cargo:rustc-link-lib=rnnt");
}
