"""`python -m gpu_opt` is the command `gpu-opt`."""

from gpu_opt._commands import gpu_opt

if __name__ == "__main__":
    gpu_opt()
