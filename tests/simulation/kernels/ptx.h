// The PTX instructions that the kernels use, as NVIDIA's PTX ISA manual defines them. The operands choose the overload.
#pragma once

#include <cstdint>
#include <string_view>

namespace simulation {

using Instruction = std::string_view;

// ex2 and tanh.
void ptx(Instruction instruction, float& result, float x);
inline void ptx(Instruction instruction, float& x) { ptx(instruction, x, x); }
// cvt to two bf16.
void ptx(Instruction instruction, uint32_t& result, float high, float low);
// cp.async, and cp.async.wait_all.
void ptx(Instruction instruction, uint32_t shared_address, const void* from, int bytes);
void ptx(Instruction instruction);
// ldmatrix of four 8 x 8 matrices, perhaps transposed.
void ptx(Instruction instruction, uint32_t& a, uint32_t& b, uint32_t& c, uint32_t& d, uint32_t shared_address);
// mma of 16 x 16 by 16 x 8.
void ptx(Instruction instruction, float& c0, float& c1, float& c2, float& c3, uint32_t a0, uint32_t a1, uint32_t a2,
         uint32_t a3, uint32_t b0, uint32_t b1);
// red.add of 1, and ld.acquire.
void ptx(Instruction instruction, unsigned* counter);
void ptx(Instruction instruction, unsigned& value, unsigned* counter);

}  // namespace simulation
