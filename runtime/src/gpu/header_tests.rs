//! Has a C++ compiler hold each declaration against the vendors' own headers.

use std::io::Write;
use std::process::{Command, Stdio};

use super::api::{Api, Pools};
use super::{cuda, hip};

/// How a parameter is passed, and what it points to, as the C++ below encodes it.
fn class(rust: &str) -> u32 {
    match rust.replace(' ', "").as_str() {
        "u8" => 1,
        "u16" => 2,
        "c_int" | "c_uint" | "u32" | "Status" => 4,
        "Raw" | "usize" | "*constc_void" | "*mutc_void" | "*constc_char" | "*mutc_char" | "*constLaunchConfig" => 8,
        "*mutEncodedMap" => 8,
        "*mutc_int" | "*mutf32" | "*constu32" => 104,
        "*constu64" | "*mutusize" | "*mutRaw" | "*mut*constc_char" => 108,
        other => panic!("no class for {other}"),
    }
}

const CLASSES: &str = "
    #include <type_traits>
    template <class T> constexpr int classOf() {
      using Pointee = std::remove_pointer_t<T>;
      if constexpr (std::is_pointer_v<T> && std::is_scalar_v<Pointee> && !std::is_same_v<std::remove_const_t<Pointee>, char>)
        return 100 + sizeof(Pointee);
      else
        return std::is_floating_point_v<T> ? -1 : sizeof(T);
    }
    template <int... Classes> struct Expected {
      template <class R, class... A> static constexpr std::enable_if_t<sizeof...(A) == sizeof...(Classes), bool> of(R (*)(A...)) {
        return sizeof(R) == 4 && ((classOf<A>() == Classes) && ...);
      }
    };\n";

fn check(variable: &str, prologue: &str, signatures: &[(&str, Vec<&str>)]) {
    let assertion = |(name, parameters): &(&str, Vec<&str>)| {
        let classes: Vec<_> = parameters.iter().map(|it| class(it).to_string()).collect();
        format!("static_assert(Expected<{}>::of({name}));\n", classes.join(", "))
    };
    let source = format!("{prologue}{CLASSES}{}", signatures.iter().map(assertion).collect::<String>());
    let headers = std::env::var(variable).expect("run the tests with scripts/test");
    let arguments = ["-std=c++17", "-fsyntax-only", "-xc++", "-", "-isystem", &headers];
    let mut compiler = Command::new("clang++").args(arguments).stdin(Stdio::piped()).spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
}

#[test]
fn cuda_declarations_match_its_header() {
    let prologue = format!(
        // The header renames this to a later twin, which older drivers lack.
        "#include <cuda.h>\n#define cuEventElapsedTime cuEventElapsedTime_v2\nstatic_assert(sizeof(CUlaunchConfig) == {});",
        size_of::<cuda::LaunchConfig>()
    );
    check(
        "CUDA_HEADERS",
        &prologue,
        &[
            Api::signatures(0),
            Pools::signatures(0),
            cuda::Own::signatures(0),
            cuda::Clusters::signatures(0),
            cuda::TensorMaps::signatures(0),
        ]
        .concat(),
    );
}

#[test]
fn hip_declarations_match_its_header() {
    // Without the first line, templates overload some of the names. They do those of `Pools` even so, which only the
    // stand-in driver holds against the header.
    let prologue = format!(
        "#define __HIP_DISABLE_CPP_FUNCTIONS__\n#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>\n
         static_assert(2 * sizeof(hipDeviceProp_t) < {} && sizeof(hipDeviceProp_t::name) == 256);
         const char *(*errorName)(hipError_t) = hipGetErrorName;",
        hip::PROPERTIES_SIZE
    );
    check("HIP_HEADERS", &prologue, &[Api::signatures(1), hip::Own::signatures(0)].concat());
}
