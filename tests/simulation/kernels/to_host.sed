# Rewrites the two pieces of CUDA's syntax that a C++ compiler cannot take. Run with sed -Ez.

# Shared memory whose size the launch gives.
s/extern __shared__ (\w+) (\w+)\[\];/static thread_local simulation::DynamicShared<\1> \2;/g

# asm("instruction" : "=f"(output) : "r"(input) : "memory") becomes ptx("instruction", (output), (input)).
s/asm( volatile)?\(/simulation::ptx(/g
s/\s*:+ "memory"//g
s/:+\s*"[=+]?[frl]"\(/, (/g
s/"[=+]?[frl]"\(/(/g
