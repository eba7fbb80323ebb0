// cuBLAS and cuBLASLt. The latter's descriptors are the real library's; only its heuristic and its GEMM are replaced.
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>
#include <cublasLt.h>
#include <cublas_v2.h>

#include "simulation/runtime/graphs.h"
#include "simulation/runtime/memory.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace simulation {
namespace {

template <class T, class Get, class Descriptor, class Attribute>
T get_attribute(Get get, Descriptor descriptor, Attribute attribute) {
  T value{};
  size_t byte_count = 0;
  if (get(descriptor, attribute, static_cast<void*>(&value), sizeof value, &byte_count) != CUBLAS_STATUS_SUCCESS) {
    report_violation("a cuBLASLt descriptor is invalid");
  }
  return value;
}

// Column-major, as cuBLAS has it.
struct Matrix {
  const void* data;
  at::ScalarType type;
  int64_t rows, columns, stride;

  at::Tensor as_tensor() const { return at::from_blob(const_cast<void*>(data), {rows, columns}, {1, stride}, type); }
};

Matrix check_matrix(const Matrix& matrix) {
  const size_t byte_count = ((matrix.columns - 1) * matrix.stride + matrix.rows) * at::elementSize(matrix.type);
  if (matrix.rows <= 0 || matrix.columns <= 0 || matrix.stride < matrix.rows ||
      !is_device_memory(matrix.data, byte_count)) {
    report_violation("a GEMM's matrix is empty, or lies outside device memory");
  }
  if (reinterpret_cast<uintptr_t>(matrix.data) % 16 != 0 || matrix.stride % 8 != 0) {
    report_violation("a GEMM's matrix is not aligned to 16 bytes, so tensor cores cannot read it");
  }
  return matrix;
}

Matrix read_layout(const void* data, cublasLtMatrixLayout_t layout) {
  const auto get = cublasLtMatrixLayoutGetAttribute;
  const bool is_float = get_attribute<cudaDataType>(get, layout, CUBLASLT_MATRIX_LAYOUT_TYPE) == CUDA_R_32F;
  return check_matrix({data, is_float ? at::kFloat : at::kBFloat16,
                       get_attribute<int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_ROWS),
                       get_attribute<int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_COLS),
                       get_attribute<int64_t>(get, layout, CUBLASLT_MATRIX_LAYOUT_LD)});
}

Work make_gemm(cublasLtMatmulDesc_t description, Matrix a, Matrix b, Matrix result, float alpha, float beta) {
  const auto get = cublasLtMatmulDescGetAttribute;
  const bool transposes_a =
                 get_attribute<cublasOperation_t>(get, description, CUBLASLT_MATMUL_DESC_TRANSA) != CUBLAS_OP_N,
             transposes_b =
                 get_attribute<cublasOperation_t>(get, description, CUBLASLT_MATMUL_DESC_TRANSB) != CUBLAS_OP_N;
  const auto epilogue = get_attribute<uint32_t>(get, description, CUBLASLT_MATMUL_DESC_EPILOGUE);
  const Matrix bias{get_attribute<const void*>(get, description, CUBLASLT_MATMUL_DESC_BIAS_POINTER), result.type,
                    result.rows, 1, result.rows};
  if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) check_matrix(bias);
  return [=] {
    const c10::InferenceMode without_autograd;
    const at::Tensor left = a.as_tensor().to(at::kFloat), right = b.as_tensor().to(at::kFloat);
    const at::Tensor sum = (transposes_a ? left.t() : left).mm(transposes_b ? right.t() : right).mul_(alpha);
    if (beta != 0) sum.add_(result.as_tensor(), beta);
    if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0) sum.add_(bias.as_tensor());
    if ((epilogue & CUBLASLT_EPILOGUE_RELU) != 0) sum.relu_();
    result.as_tensor().copy_(sum);
  };
}

}  // namespace
}  // namespace simulation

using namespace simulation;

extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  const auto lock = lock_runtime();
  check_allowed_during_capture("cublasCreate");
  return *handle = new cublasContext, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return cublasCreate_v2(reinterpret_cast<cublasHandle_t*>(handle));
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return handle->stream = stream, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t /*handle*/, cublasMath_t* mode) {
  return *mode = CUBLAS_DEFAULT_MATH, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*description*/,
                                              cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
                                              cublasLtMatmulPreference_t /*preference*/, int /*requested_count*/,
                                              cublasLtMatmulHeuristicResult_t* results, int* result_count) {
  return *results = {}, *result_count = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* /*c*/,
                              cublasLtMatrixLayout_t /*c_layout*/, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* /*algorithm*/, void* workspace, size_t workspace_bytes,
                              cudaStream_t stream) {
  const auto lock = lock_runtime();
  Work work;
  if (!get_operator_context().active) {
    if (!is_device_memory(workspace, workspace_bytes)) report_violation("a GEMM's workspace is not device memory");
    work = make_gemm(description, read_layout(a, a_layout), read_layout(b, b_layout), read_layout(d, d_layout),
                     *static_cast<const float*>(alpha), *static_cast<const float*>(beta));
  }
  enqueue_launch(stream, "a GEMM", std::move(work));
  return CUBLAS_STATUS_SUCCESS;
}

// The rest serve LibTorch, whose operators get their values elsewhere. Each needs at most its first argument, so they
// are defined under their symbols' names, whatever the signatures.
cublasStatus_t ignore_cublas_call() { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t launch_cublas_kernel(cublasHandle_t handle) {
  const auto lock = lock_runtime();
  enqueue_launch(handle->stream, "a GEMM", nullptr);
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"

#define CONVOY_ALIAS(name, target) asm(".globl " #name "\n.set " #name ", " #target)
CONVOY_ALIAS(cublasDestroy_v2, ignore_cublas_call);
CONVOY_ALIAS(cublasSetWorkspace_v2, ignore_cublas_call);
CONVOY_ALIAS(cublasSetMathMode, ignore_cublas_call);
CONVOY_ALIAS(cublasSetPointerMode_v2, ignore_cublas_call);
CONVOY_ALIAS(cublasGetPointerMode_v2, ignore_cublas_call);
CONVOY_ALIAS(cublasSgemm_v2, launch_cublas_kernel);
CONVOY_ALIAS(cublasSgemv_v2, launch_cublas_kernel);
CONVOY_ALIAS(cublasSgemmStridedBatched, launch_cublas_kernel);
CONVOY_ALIAS(cublasGemmEx, launch_cublas_kernel);
CONVOY_ALIAS(cublasGemmStridedBatchedEx, launch_cublas_kernel);
