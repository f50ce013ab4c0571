//! Every input in `lit/cases` that must be refused, and then a good one, in one process and with one compiler.

use gpu_opt::{Compiler, Kind, Options, Pipeline, Source};

use crate::support::{input, judge, root};

fn pipeline(flags: &[String]) -> gpu_opt::Result<Pipeline> {
    flags.iter().try_fold(Pipeline::new(), |pipeline, flag| {
        match flag[2..].split_once('=').unwrap_or((&flag[2..], "")) {
            ("pass-pipeline", text) => Pipeline::parse(text),
            (name, options) => Ok(pipeline.pass(name, options)),
        }
    })
}

#[test]
fn every_bad_case_is_an_error_and_the_compiler_goes_on() {
    let cases = root().join("lit/cases");
    let bitcode = tempfile::tempdir().unwrap();
    for name in ["scale-amdgcn", "scale-cov5", "scale-x86"] {
        let assembled = bitcode.path().join(format!("{name}.bc"));
        judge(
            "llvm-as",
            &["-o", assembled.to_str().unwrap()],
            &std::fs::read(cases.join(format!("Inputs/{name}.ll"))).unwrap(),
        );
    }
    let whole = std::fs::read(bitcode.path().join("scale-amdgcn.bc")).unwrap();
    std::fs::write(bitcode.path().join("scale-truncated.bc"), &whole[..400]).unwrap();

    let compiler = Compiler::new(Options::new());
    let good = || {
        compiler.run(&input("tanh.mlir"), &Pipeline::new().pass("gpu-compile", "targets=gfx942,sm_80")).unwrap().program
    };
    let before = good();
    let mut refused = 0;
    for path in std::fs::read_dir(cases).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let text = std::fs::read_to_string(&path)
            .unwrap()
            .replace("[\"scale-", &format!("[\"{}/scale-", bitcode.path().display()));
        let Some(command) =
            text.lines().find_map(|line| line.strip_prefix("// RUN: not gpu-opt %s ")?.split_once(" 2>&1"))
        else {
            continue;
        };
        let outcome = pipeline(&shlex::split(command.0).unwrap())
            .and_then(|it| compiler.run(&Source::new("case.mlir", text.clone()), &it));
        let error = outcome.err().unwrap_or_else(|| panic!("{} was accepted", path.display()));
        assert_ne!(error.kind(), Kind::Internal, "{error}");
        assert!(error.kind() == Kind::Usage || error.diagnostics()[0].location.is_some(), "{error}");
        refused += 1;
    }
    assert!(refused >= 39, "only {refused} cases were found");
    for deep in ["[".repeat(50_000), "module {".repeat(50_000)] {
        assert_eq!(compiler.compile(&Source::new("deep.mlir", deep)).unwrap_err().kind(), Kind::Input);
    }
    assert!(good() == before);
}
