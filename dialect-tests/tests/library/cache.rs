//! The cache: what is a hit, what is a miss, and what a cache that misbehaves costs.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use gpu_opt::{Cache, Compiler, Kind, Options, Output, Payload, Source};

use crate::support::{compile, input, kernel, root};

fn modules(constants: &[usize]) -> String {
    constants
        .iter()
        .map(|constant| format!("gpu.module @m{constant} {{\n{}}}\n", kernel("k", *constant, 1, "")))
        .collect()
}

fn cached(folder: &tempfile::TempDir) -> Options {
    Options::new().cache(Cache::new(folder.path()).unwrap())
}

#[test]
fn only_what_changed_is_compiled_again() {
    let folder = tempfile::tempdir().unwrap();
    let options = cached(&folder).target("gfx942").target("sm_80");
    let [first, second] = [(); 2].map(|()| compile(options.clone(), &modules(&[1, 2, 3])).unwrap());
    assert_eq!((first.cache_hits, second.cache_hits), (0, 6));
    assert!(
        first.program == second.program
            && first.objects == second.objects
            && first.chosen_passes == second.chosen_passes
    );
    assert_eq!(compile(options.clone(), &format!("// moved\n{}", modules(&[3, 4, 1]))).unwrap().cache_hits, 4);
    assert_eq!(compile(cached(&folder).target("gfx1100").target("gfx942"), &modules(&[1])).unwrap().cache_hits, 1);
}

#[test]
fn everything_that_affects_an_object_is_in_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let helper = tempfile::NamedTempFile::new().unwrap();
    let base = cached(&folder).target("gfx942");
    let ocml = std::fs::read(Compiler::new(Options::new()).components()[0].path.as_ref().unwrap()).unwrap();
    let hits = |options: Options| compile(options, &modules(&[1])).unwrap().cache_hits;
    let variants = [
        base.clone(),
        base.clone().opt_level(3),
        base.clone().code_object_version(5),
        base.clone().payload(Payload::Isa),
        base.clone().bare_pointers(true),
        base.clone().index_bitwidth(32),
        base.clone().device_library("ocml", [&ocml[..], &[0; 4]].concat()),
        cached(&folder).target("gfx942:xnack+"),
        cached(&folder).target("#rocdl.target<chip = \"gfx942\", flags = {daz}>"),
    ];
    assert_eq!(variants.clone().map(hits), [0; 9]);
    assert_eq!(variants.map(hits), [1; 9]);
    assert_eq!(hits(base.clone().device_library("ocml", ocml).jobs(1)), 1);
    let linked = ["; first", "; second", "; first"].map(|contents| {
        std::fs::write(&helper, format!("@version = constant i32 {}", contents.len())).unwrap();
        hits(base.clone().link_file(helper.path()))
    });
    assert_eq!(linked, [0, 0, 1]);

    // An assert's message on NVIDIA holds its line, and a resource's contents are not in the module's text.
    let asserting = format!(
        "gpu.module @m {{ {} }}",
        kernel("k", 1, 1, "%ok = arith.cmpf ord, %x, %x : f32\ncf.assert %ok, \"NaN\"")
    );
    let resource = |byte| {
        let global = "llvm.mlir.global external @table(dense_resource<blob> : tensor<1xi8>) {addr_space = 1 : i32} : !llvm.array<1 x i8>";
        format!("gpu.module @m {{ {global} }} {{-# dialect_resources: {{builtin: {{blob: \"0x01000000{byte}\"}}}} #-}}")
    };
    let texts = [asserting.clone(), format!("\n{asserting}"), asserting, resource("01"), resource("02")];
    assert_eq!(texts.map(|text| compile(cached(&folder).target("sm_80"), &text).unwrap().cache_hits), [0, 0, 1, 0, 0]);
}

#[test]
fn which_symbols_share_a_distinct_attribute_is_in_the_key() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = |name, number| {
        format!("gpu.func @{name}() kernel attributes {{group = distinct[{number}]<>}} {{ gpu.return }}")
    };
    let texts = [0, 1, 0].map(|number| format!("gpu.module @m {{ {} {} }}", kernel("a", 0), kernel("b", number)));
    assert_eq!(texts.map(|text| compile(cached(&folder).target("sm_80"), &text).unwrap().cache_hits), [0, 0, 1]);
}

#[test]
fn a_hit_warns_as_a_miss_does_wherever_the_module_has_moved() {
    let folder = tempfile::tempdir().unwrap();
    let text = std::fs::read_to_string(root().join("lit/cases/register-spill.mlir")).unwrap();
    compile(cached(&folder), &text).unwrap();
    let moved = Source::new("elsewhere.mlir", format!("\n\n{text}"));
    let [hit, miss] = [cached(&folder), Options::new()].map(|options| Compiler::new(options).compile(&moved).unwrap());
    assert_eq!((hit.cache_hits, hit.warnings.len()), (1, 1));
    assert_eq!(hit.warnings, miss.warnings);
    assert_eq!(compile(cached(&folder).deny_warnings(true), &text).unwrap_err().kind(), Kind::Resources);
}

#[test]
fn a_damaged_entry_is_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    let run = || compile(cached(&folder).target("gfx942"), &modules(&[1, 2, 3, 4])).unwrap();
    let expected = run().program;
    let paths: Vec<_> =
        std::fs::read_dir(folder.path().join("gpu-opt-objects")).unwrap().map(|entry| entry.unwrap().path()).collect();
    let mut entry = std::fs::read(&paths[0]).unwrap();
    std::fs::write(&paths[1], &entry).unwrap();
    std::fs::write(&paths[2], "").unwrap();
    let middle = entry.len() / 2;
    entry[middle] ^= 1;
    std::fs::write(&paths[0], entry).unwrap();
    for hits in [1, 4] {
        let output = run();
        assert!(output.program == expected);
        assert_eq!((output.cache_hits, output.warnings), (hits, Vec::new()));
    }
}

/// A real Redis server on loopback, stopped on drop.
struct Server(Child, u16);

impl Server {
    fn start(password: &str) -> Self {
        Self::start_with(password, &[])
    }

    fn start_with(password: &str, settings: &[&str]) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let arguments = ["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", "", "--requirepass", password];
        let mut child = Command::new("redis-server")
            .args(arguments)
            .args(settings)
            .stdout(Stdio::piped())
            .spawn()
            .expect("run the tests with scripts/test");
        let mut log = BufReader::new(child.stdout.take().unwrap()).lines();
        let server = Self(child, port);
        assert!(log.any(|line| line.unwrap().contains("Ready to accept connections")));
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn through(url: &str) -> Output {
    let options = Options::new().target("gfx942").target("gfx1100").deny_warnings(true).cache(Cache::new(url).unwrap());
    assert!(!format!("{options:?}").contains("secret"));
    Compiler::new(options).compile(&input("fill.mlir")).unwrap()
}

fn assert_one_warning_without_the_password(output: &Output, reason: &str) {
    let [warning] = &output.warnings[..] else { panic!("{:?}", output.warnings) };
    assert!(
        warning.kind == Kind::Cache && warning.message.contains(reason) && !warning.to_string().contains("secret"),
        "{warning}"
    );
    assert_eq!(output.objects.len(), 2);
}

#[test]
fn a_user_who_may_only_read_gets_hits() {
    let server = Server::start("top-secret");
    let mut setup = Command::new("redis-cli");
    setup.env("REDISCLI_AUTH", "top-secret").args(["-p", &server.1.to_string()]);
    let made = setup.args("acl setuser reader on >other-secret ~* +@read +@connection".split(' ')).output().unwrap();
    assert_eq!(made.stdout, b"OK\n");
    through(&format!("redis://:top-secret@127.0.0.1:{}", server.1));
    let output = through(&format!("redis://reader:other-secret@127.0.0.1:{}", server.1));
    assert_eq!((output.cache_hits, output.warnings), (2, Vec::new()));
}

#[test]
fn a_server_shares_objects_between_compilers() {
    let server = Server::start("top-secret");
    let url = format!("redis://:top-secret@127.0.0.1:{}/2", server.1);
    let first = through(&url);
    let second = through(&url);
    let cache = Cache::new(&url).unwrap();
    assert_eq!((first.cache_hits, second.cache_hits, cache.stats().unwrap().entries), (0, 2, 2));
    assert!(first.program == second.program && second.warnings.is_empty());
    cache.clear().unwrap();
    assert_eq!((cache.stats().unwrap().bytes, through(&url).cache_hits), (0, 0));

    assert_one_warning_without_the_password(&through(&url.replace("top-", "wrong-")), "uthentication");
    drop(server);
    assert_one_warning_without_the_password(&through(&url), "refused");
}

#[test]
fn a_cluster_is_cleared_across_its_slots() {
    let folder = tempfile::tempdir().unwrap();
    let bus = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let settings = ["--cluster-enabled", "yes", "--cluster-port", &bus, "--dir", folder.path().to_str().unwrap()];
    let server = Server::start_with("top-secret", &settings);
    let ask = |words: &str| {
        let mut client = Command::new("redis-cli");
        client.env("REDISCLI_AUTH", "top-secret").args(["-p", &server.1.to_string()]).args(words.split(' '));
        String::from_utf8(client.output().unwrap().stdout).unwrap()
    };
    assert_eq!(ask("cluster addslotsrange 0 16383"), "OK\n");
    while !ask("cluster info").contains("cluster_state:ok") {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }

    let url = format!("redis://:top-secret@127.0.0.1:{}", server.1);
    assert_eq!((through(&url).cache_hits, through(&url).cache_hits), (0, 2));
    Cache::new(&url).unwrap().clear().unwrap();
    assert_eq!(ask("dbsize"), "0\n");
}

#[test]
fn a_server_that_never_answers_costs_one_warning() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_one_warning_without_the_password(
        &through(&format!("redis://user:secret@{}", silent.local_addr().unwrap())),
        "no answer in 2 s",
    );
    for url in ["redis://:secret@:port", "s3://key:secret@bucket"] {
        assert!(!Cache::new(url).unwrap_err().to_string().contains("secret"));
    }
}
