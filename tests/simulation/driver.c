// libcuda.so.1 and libnvidia-ml.so.1, as far as LibTorch and Open MPI look them up.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

enum { kSuccess = 0, kNotSupported = 3, kNoDevice = 100 };

int cuInit(void) { return kNoDevice; }  // so that Open MPI leaves the GPU alone
int cuGetErrorString(int error, const char** text) { return *text = "software GPU", kSuccess; }
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) { return *flags = 0, *active = 1, kSuccess; }
int cuCtxGetCurrent(void** context) { return *context = context, kSuccess; }

int nvmlInit_v2(void) { return kSuccess; }
int nvmlDeviceGetHandleByPciBusId_v2(void) { return kSuccess; }
int nvmlDeviceGetComputeRunningProcesses(void* device, unsigned* count) { return *count = 0, kSuccess; }
int nvmlSystemGetCudaDriverVersion_v2(int* version) { return *version = 13000, kSuccess; }
int nvmlDeviceGetNvLinkRemoteDeviceType(void) { return kNotSupported; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2(void) { return kNotSupported; }
int nvmlDeviceGetGpuFabricInfoV(void) { return kNotSupported; }

static int unsupported(void) { return kNotSupported; }

// The runtime's way to the driver's functions.
int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version, unsigned long long flags,
                                     int* status) {
  *function = dlsym(RTLD_DEFAULT, name);
  if (*function == NULL) *function = (void*)unsupported;
  if (status != NULL) *status = kSuccess;
  return kSuccess;
}
