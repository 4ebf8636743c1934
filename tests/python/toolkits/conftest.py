import os

# Some of the toolkits' losses exist only as CUDA kernels, which Numba can interpret on the CPU.
os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
