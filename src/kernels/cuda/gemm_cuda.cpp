// Descriptors are rebuilt on every call: under a graph that happens once, at capture.
#include <cublasLt.h>

#include <bit>
#include <stdexcept>
#include <string>

#include "kernels/gemm.h"

namespace convoy::kernels {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cuBLASLt failed: ") + cublasLtGetStatusString(status));
  }
}

// Made by the first call, which comes before any capture. A process uses one device.
cublasLtHandle_t handle() {
  static const cublasLtHandle_t made = [] {
    cublasLtHandle_t fresh = nullptr;
    check(cublasLtCreate(&fresh));
    return fresh;
  }();
  return made;
}

uint32_t alignment_of(const void* pointer) {
  return uint32_t{1} << std::countr_zero(reinterpret_cast<uintptr_t>(pointer) | 256);
}

// Of a row-major matrix, which column-major cuBLAS sees as its transpose.
cublasLtMatrixLayoutOpaque_t layout_of(cudaDataType type, int rows, int columns, int stride, bool transposed) {
  cublasLtMatrixLayoutOpaque_t layout;
  check(cublasLtMatrixLayoutInit(&layout, type, transposed ? rows : columns, transposed ? columns : rows, stride));
  return layout;
}

}  // namespace

// cuBLAS is asked for the transpose, c' = b' a': its A is our b.
void run(const Gemm<Bf16>& args, Stream stream) {
  const bool adds = args.total.data != nullptr;
  void* result = adds ? static_cast<void*>(args.total.data) : args.output.data;
  auto a = layout_of(CUDA_R_16BF, args.m, args.k, args.a.stride, args.a_transposed);
  auto b = layout_of(CUDA_R_16BF, args.k, args.n, args.b.stride, args.b_transposed);
  auto c =
      layout_of(adds ? CUDA_R_32F : CUDA_R_16BF, args.m, args.n, adds ? args.total.stride : args.output.stride, false);

  cublasLtMatmulDescOpaque_t product;
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    check(cublasLtMatmulDescSetAttribute(&product, attribute, &value, sizeof value));
  };
  check(cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  set(CUBLASLT_MATMUL_DESC_TRANSA, args.b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB, args.a_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  const auto with_bias = args.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  const auto without_bias = args.relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, args.bias != nullptr ? with_bias : without_bias);
  if (args.bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, reinterpret_cast<uintptr_t>(args.bias));

  cublasLtMatmulPreferenceOpaque_t preference;
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value));
  };
  check(cublasLtMatmulPreferenceInit(&preference));
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kGemmWorkspaceBytes);
  // A split product must be summed in fp32, in a pass of its own.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(args.b.data));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(args.a.data));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(result));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(result));

  // The heuristic's first choice, never a timed one: a resumed run must make the same.
  cublasLtMatmulHeuristicResult_t choice;
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(handle(), &product, &b, &a, &c, &c, &preference, 1, &choice, &found));
  check(found == 1 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED);
  const float alpha = 1, beta = adds ? 1 : 0;
  check(cublasLtMatmul(handle(), &product, &alpha, args.b.data, &b, args.a.data, &a, &beta, result, &c, result, &c,
                       &choice.algo, args.workspace, kGemmWorkspaceBytes, stream));
}

}  // namespace convoy::kernels
