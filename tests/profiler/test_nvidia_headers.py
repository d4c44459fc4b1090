"""Holds our own declarations of the driver API, CUPTI and NVRTC to those in a CUDA toolkit's headers."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HEADERS = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"

pytestmark = pytest.mark.skipif(
    not all((HEADERS / name).exists() for name in ("cuda.h", "cupti.h", "nvrtc.h"))
    or "define CUDA_VERSION 13000" not in (HEADERS / "cuda.h").read_text(),
    reason="needs the headers of CUDA 13.0, with CUPTI's and NVRTC's",
)

PRELUDE = """
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <nvrtc.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "profiler/driver.h"
using namespace tilescope::profiler::cuda;

template <class Ours, class Theirs> constexpr bool same_call = false;
template <class... Ours, class... Theirs>
constexpr bool same_call<Status (*)(Ours...), CUresult (*)(Theirs...)> =
    ((sizeof(Ours) == sizeof(Theirs) && std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>) && ...);
"""

# Each of ours, then NVIDIA's that it stands for.
STRUCTURES = {
    "counters": {
        "Nothing": "Profiler_Initialize Profiler_DeInitialize",
        "One": "Profiler_Host_Deinitialize RangeProfiler_Start RangeProfiler_Disable",
        "ChipName": "Device_GetChipName",
        "Image": "Profiler_GetCounterAvailability Profiler_Host_GetConfigImage "
        "RangeProfiler_CounterDataImage_Initialize",
        "ImageSize": "Profiler_Host_GetConfigImageSize",
        "HostStart": "Profiler_Host_Initialize",
        "BaseMetrics": "Profiler_Host_GetBaseMetrics",
        "SubMetrics": "Profiler_Host_GetSubMetrics",
        "AddMetrics": "Profiler_Host_ConfigAddMetrics",
        "Enable": "RangeProfiler_Enable",
        "DataSize": "RangeProfiler_GetCounterDataSize",
        "Configuration": "RangeProfiler_SetConfig",
        "Stop": "RangeProfiler_Stop",
        "Decode": "RangeProfiler_DecodeData",
        "Evaluate": "Profiler_Host_EvaluateToGpuValues",
    },
    "sampling": {
        "One": "PCSamplingEnable PCSamplingDisable PCSamplingStart PCSamplingStop",
        "ReasonCount": "PCSamplingGetNumStallReasons",
        "Reasons": "PCSamplingGetStallReasons",
        "Settings": "PCSamplingConfigurationInfo",
        "GetData": "PCSamplingGetData",
    },
}

FIELDS = {
    ("Record", "CUpti_PCSamplingPCData"): "address=pcOffset function=functionName reason_count=stallReasonCount "
    "reasons=stallReason",
    ("Records", "CUpti_PCSamplingData"): "capacity=collectNumPcs dropped=droppedSamples count=totalNumPcs "
    "records=pPcData overflowed=hardwareBufferFull",
    ("ReasonSamples", "CUpti_PCSamplingStallReason"): "reason=pcSamplingStallReasonIndex samples=samples",
    ("Setting", "CUpti_PCSamplingConfigurationInfo"): "id=attributeType value=attributeData",
    ("LaunchAttribute", "CUlaunchAttribute"): "id=id value=value",
    ("LaunchConfig", "CUlaunchConfig"): "block=blockDimX shared_bytes=sharedMemBytes stream=hStream attributes=attrs "
    "attribute_count=numAttrs",
}

# The start of our name, and of NVIDIA's, which otherwise is ours in capitals unless it is in RENAMED.
ENUMERATIONS = {
    "Status": "CUDA_ERROR_",
    "DeviceAttribute": "CU_DEVICE_ATTRIBUTE_",
    "FunctionAttribute": "CU_FUNC_ATTRIBUTE_",
}
RENAMED = {
    "CUDA_ERROR_SUCCESS": "CUDA_SUCCESS",
    "CU_DEVICE_ATTRIBUTE_MEMORY_BUS_WIDTH": "CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH",
}

NUMBERS = {
    "profiler/cupti/library.cpp": "CUPTI_ERROR_ kNotCompatible=NOT_COMPATIBLE kNotInitialized=NOT_INITIALIZED "
    "kHardwareBusy=HARDWARE_BUSY kNotSupported=NOT_SUPPORTED kVirtualised=VIRTUALIZED_DEVICE_NOT_SUPPORTED "
    "kNoPrivileges=INSUFFICIENT_PRIVILEGES kOtherSubscriber=MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED "
    "kVirtualisedNoPrivileges=VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES "
    "kLastUnsupportedDevice=WSL_DEVICE_NOT_SUPPORTED kUnknownChip=INVALID_CHIP_NAME",
    "profiler/cupti/counters.cpp": "CUPTI_ range=AutoRange replay=UserReplay",
    "profiler/cupti/sampling.cpp": "CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ Period=SAMPLING_PERIOD "
    "Reasons=STALL_REASON HardwareBuffer=HARDWARE_BUFFER_SIZE Mode=COLLECTION_MODE "
    "StartAndStop=ENABLE_START_STOP_CONTROL Buffer=SAMPLING_DATA_BUFFER Sleep=WORKER_THREAD_PERIODIC_SLEEP_SPAN",
    "profiler/driver.h": "CU_LAUNCH_ATTRIBUTE_ Cooperative=COOPERATIVE ClusterDimension=CLUSTER_DIMENSION "
    "ClusterSchedulingPolicy=CLUSTER_SCHEDULING_POLICY_PREFERENCE",
    "profiler/gpu_launch.cpp": "CU_ kSpreadClusters=CLUSTER_SCHEDULING_POLICY_SPREAD "
    "kPreferShared=FUNC_CACHE_PREFER_SHARED",
    "profiler/stopwatch.cpp": "CU_STREAM_ kThreadLocalCapture=CAPTURE_MODE_THREAD_LOCAL",
    "profiler/tensor_map.cpp": "CU_TENSOR_MAP_ kNoInterleave=INTERLEAVE_NONE kPromoteTo128Bytes=L2_PROMOTION_L2_128B",
    "compiler/toolchain/nvrtc/nvrtc_process.cpp": "NVRTC_ kSuccess=SUCCESS kInvalidOption=ERROR_INVALID_OPTION "
    "kCompilationError=ERROR_COMPILATION",
}


def source(path):
    return (ROOT / path).read_text()


def pairs(text):
    return [word.split("=") for word in text.split() if "=" in word]


def structures_in(*paths):
    pattern = r"(?ms)^struct \w+ \{$.*?^\};"
    return "\n".join(found for path in paths for found in re.findall(pattern, source(f"profiler/cupti/{path}")))


def assert_holds(claims, declarations=""):
    text = PRELUDE + declarations + "".join(f"\nstatic_assert({claim});" for claim in claims)
    command = ["clang++-22", "-std=c++20", "-fsyntax-only", "-w", "-ferror-limit=0", f"-I{ROOT}", f"-I{HEADERS}"]
    result = subprocess.run([*command, "-xc++", "-"], input=text, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


def test_numbers_are_nvidias():
    claims = []
    for name, start in ENUMERATIONS.items():
        body = re.search(rf"(?s)enum class {name} : int \{{(.*?)\}}", source("profiler/driver.h"))[1]
        for ours in re.findall(r"(\w+) =", body):
            theirs = start + re.sub(r"(?<=.)(?=[A-Z])", "_", ours).upper()
            claims.append(f"int({name}::{ours}) == {RENAMED.get(theirs, theirs)}")
    for path, names in NUMBERS.items():
        for ours, theirs in pairs(names):
            value = re.search(rf"\b{ours} = (\d+)", source(path))[1]
            claims.append(f"{value} == {names.split()[0]}{theirs}")
    assert_holds(claims)


def test_the_drivers_functions_take_what_we_pass():
    functions = re.findall(r"(?m)^  X\((\w+), (\w+),", source("profiler/driver.h"))
    assert len(functions) > 40
    # CUDA 13 no longer declares cuCtxCreate_v2, though its driver has it; its typedef remains.
    types = {"cuCtxCreate_v2": "PFN_cuCtxCreate_v3020"}
    claims = [
        f"same_call<decltype(Driver::{ours}), {types.get(theirs, f'decltype(&{theirs})')}>"
        for ours, theirs in functions
    ]
    assert_holds(claims)


def test_structures_have_nvidias_sizes_and_offsets():
    claims = ["sizeof(EncodedTensorMap) == sizeof(CUtensorMap)", "alignof(EncodedTensorMap) >= alignof(CUtensorMap)"]
    for part, size in (("counters", "CUpti_{}_Params_STRUCT_SIZE"), ("sampling", "CUpti_{}ParamsSize")):
        for ours, names in STRUCTURES[part].items():
            claims += [f"stated_size<{ours}>() == {size.format(theirs)}" for theirs in names.split()]
    for (ours, theirs), fields in FIELDS.items():
        claims.append(f"sizeof({ours}) == sizeof({theirs})")
        claims += [f"offsetof({ours}, {a}) == offsetof({theirs}, {b})" for a, b in pairs(fields)]
    stated_size = """
    template <class T> constexpr size_t stated_size() {
      if constexpr (requires { T::kSize; }) return T::kSize; else return sizeof(T);
    }"""
    assert_holds(claims, structures_in("library.h", "counters.cpp", "sampling.cpp") + stated_size)
