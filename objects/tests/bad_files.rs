//! Damaged and oversized files are errors. The fuzz targets go further with the same checks.

#[path = "../fuzz/exercise.rs"]
mod exercise;

use std::process::Command;

use exercise::exercise;
use gpu_opt_objects::limits::{MAX_METADATA_VALUES, MAX_OBJECTS, MAX_UNPACKED_SIZE};
use gpu_opt_objects::{Error, unpack};

fn seeds() -> Vec<(String, Vec<u8>)> {
    let folder = tempfile::tempdir().unwrap();
    let made = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds.sh")).arg(folder.path()).status();
    assert!(made.unwrap().success(), "a tool is missing; run the tests with scripts/test");
    let files = folder.path().read_dir().unwrap().flat_map(|format| format.unwrap().path().read_dir().unwrap());
    let read = |path: std::path::PathBuf| {
        (path.strip_prefix(folder.path()).unwrap().display().to_string(), std::fs::read(path).unwrap())
    };
    let mut seeds: Vec<_> = files.map(|file| read(file.unwrap().path())).collect();
    seeds.sort();
    seeds
}

#[test]
fn cut_files_are_refused_and_mutants_keep_the_promises() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, seed) in seeds() {
        assert!(exercise(&seed), "{name}");
        // A cubin ends with program headers, which are not read.
        let needed = if name.starts_with("cubin") { seed.len() - 400 } else { seed.len() };
        for end in (0..needed).step_by(37).filter(|_| !name.starts_with("ptx")) {
            let error = unpack(&seed[..end]).unwrap_err().to_string();
            assert!(error.contains("at offset 0x"), "{name} cut at {end}: {error}");
        }
        let mutant = |_| {
            let mut bytes = seed.clone();
            for _ in 0..rng.usize(1..5) {
                let at = rng.usize(..bytes.len());
                let byte = [0, 1, 0x80, 0xff, rng.u8(..)][rng.usize(..5)];
                for it in bytes[at..].iter_mut().take([1, 1, 8][rng.usize(..3)]) {
                    *it = byte;
                }
            }
            exercise(&bytes)
        };
        assert!((0..400).map(mutant).filter(|accepted| !accepted).count() > 0, "{name}");
    }
}

fn limit_of(error: Error) -> u64 {
    match error {
        Error::TooLarge { limit, .. } => limit,
        other => panic!("{other}"),
    }
}

#[test]
fn entries_that_share_one_payload_count_against_the_limits() {
    let bundle = |count: u64, size: u64| {
        let entry = [32 + 24 * count, size, 0].map(u64::to_le_bytes).concat();
        let mut payload = b"BC\xc0\xde".to_vec();
        payload.resize(size as usize, 0);
        [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &count.to_le_bytes(), &entry.repeat(count as usize), &payload].concat()
    };
    assert_eq!(unpack(&bundle(3, 4)).unwrap().len(), 3);
    assert_eq!(limit_of(unpack(&bundle(MAX_OBJECTS + 1, 4)).unwrap_err()), MAX_OBJECTS);
    assert_eq!(limit_of(unpack(&bundle(1025, 1 << 20)).unwrap_err()), MAX_UNPACKED_SIZE);
}

#[test]
fn a_note_of_too_many_values_is_refused() {
    let count = MAX_METADATA_VALUES as u32;
    let mut note = [7, count + 8, 32].map(u32::to_le_bytes).concat();
    note.extend([&b"AMDGPU\0\0\xdd"[..], &count.to_be_bytes(), &vec![0; count as usize + 3]].concat());

    let mut file = seeds().into_iter().find(|(name, _)| name == "hsaco/linked").unwrap().1;
    let table = u64::from_le_bytes(file[40..48].try_into().unwrap()) as usize;
    let header = (table..).step_by(64).find(|at| file[at + 4] == 7).unwrap();
    file.resize(file.len().next_multiple_of(4), 0);
    let extent = [file.len() as u64, note.len() as u64].map(u64::to_le_bytes).concat();
    file[header + 24..][..16].copy_from_slice(&extent);
    assert_eq!(limit_of(unpack(&[file, note].concat()).unwrap_err()), MAX_METADATA_VALUES);
}
