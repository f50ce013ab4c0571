//! Properties of the packer, over layouts that are generated as a C compiler would make them.

use fastrand::Rng;
use gpu_opt_objects::kernarg::{Dispatch, Layout, Value};
use gpu_opt_objects::{CodeObject, Format};
use serde_json::{Value as Json, json};

struct Field {
    offset: usize,
    align: usize,
    bytes: Vec<u8>,
}

/// Scalars and structures, none of whose bytes is zero.
fn fields(rng: &mut Rng) -> Vec<Field> {
    let mut end = 0_usize;
    let field = |_| {
        let align = 1 << rng.usize(..5);
        let size = align * [1, 1, rng.usize(1..6), rng.usize(1..600)][rng.usize(..4)];
        let offset = end.next_multiple_of(align);
        end = offset + size;
        Field { offset, align, bytes: (0..size).map(|_| rng.u8(1..)).collect() }
    };
    (0..8).map(field).collect()
}

fn values(fields: &[Field]) -> Vec<Value> {
    fields.iter().map(|field| Value::bytes(field.bytes.clone(), field.align)).collect()
}

fn blob(fields: &[Field]) -> Vec<u8> {
    fields.iter().fold(Vec::new(), |mut blob, field| {
        blob.resize(field.offset, 0);
        [blob, field.bytes.clone()].concat()
    })
}

fn argument(offset: usize, size: usize, kind: &str) -> Json {
    json!({ "offset": offset, "size": size, "kind": kind })
}

fn described(fields: &[Field]) -> Vec<Json> {
    fields.iter().map(|field| argument(field.offset, field.bytes.len(), "by_value")).collect()
}

fn try_layout(version: Option<u32>, size: Option<usize>, args: Option<Vec<Json>>) -> Result<Layout, String> {
    let mut object = CodeObject::new("", Format::Hsaco);
    object.code_object_version = version;
    let kernel = json!({ "name": "k", "kernarg_segment_size": size, "args": args });
    object.kernels.push(serde_json::from_value(kernel).unwrap());
    Layout::of(&object, "k").map_err(|error| error.to_string())
}

fn layout(version: Option<u32>, size: usize, args: Option<Vec<Json>>) -> Layout {
    try_layout(version, Some(size), args).unwrap()
}

fn dispatch() -> Dispatch {
    Dispatch::of_threads([1000, 7, 9], [64, 2, 3]).global_offset([5, 6, 7]).dynamic_shared_memory(4096).dimensions(3)
}

/// The hidden block for [`dispatch`], written out by hand.
fn hidden_block(version: u32) -> Vec<u8> {
    let offsets = [5_u64, 6, 7].map(u64::to_le_bytes).concat();
    if version < 5 {
        return [offsets, vec![0; 32]].concat();
    }
    let counts = [15_u32, 3, 3].map(u32::to_le_bytes);
    let sizes = [64_u16, 2, 3, 40, 1, 0].map(u16::to_le_bytes);
    [counts.concat(), sizes.concat(), vec![0; 16], offsets, vec![3], vec![0; 55], vec![0, 16], vec![0; 134]].concat()
}

fn each_case(mut check: impl FnMut(&mut Rng, &[Field])) {
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let fields = fields(&mut rng);
        let count = rng.usize(..=fields.len());
        check(&mut rng, &fields[..count]);
    }
}

#[test]
fn values_and_blobs_give_the_same_segment_whatever_is_known_of_the_kernel() {
    each_case(|rng, fields| {
        let version = rng.u32(4..=6);
        let blob = blob(fields);
        let mut padded = blob.clone();
        padded.resize(blob.len().next_multiple_of(8), 0);
        for expected in [blob.clone(), [padded.clone(), hidden_block(version)].concat()] {
            let size = expected.len();
            let reported = layout(Some(version), blob.len(), Some(described(fields))).with_reported_size(size as u64);
            let layouts = [
                layout(Some(version), size, Some(described(fields))),
                layout(Some(version), size, None),
                reported.unwrap(),
            ];
            for layout in layouts {
                assert_eq!(layout.pack(&values(fields), &dispatch()).unwrap(), expected);
                assert_eq!(layout.pack_blob(&blob, &dispatch()).unwrap(), expected);
                assert_eq!(layout.pack_blob(&padded, &dispatch()).unwrap(), expected);
            }
        }
    });
}

#[test]
fn ptx_parameters_are_packed_as_c_lays_them_out() {
    each_case(|_, fields| {
        let declare = |it: &Field| format!(".param .align {} .b8 p{}[{}]", it.align, it.offset, it.bytes.len());
        let parameters = fields.iter().map(declare).collect::<Vec<_>>().join(", ");
        let object = CodeObject::parse(format!(".version 8.0 .target sm_80 .entry k({parameters}) {{}}").as_bytes());
        let layout = Layout::of(&object.unwrap(), "k").unwrap();
        assert_eq!(layout.pack(&values(fields), &dispatch()).unwrap(), blob(fields));
        assert!(layout.parameters().unwrap().iter().map(|it| it.align as usize).eq(fields.iter().map(|it| it.align)));
    });
}

#[test]
fn derived_alignments_give_the_same_offsets() {
    each_case(|_, fields| {
        let mut end = 0_u64;
        for (it, field) in
            layout(None, blob(fields).len(), Some(described(fields))).parameters().unwrap().iter().zip(fields)
        {
            assert!(it.align >= field.align as u64 && end.next_multiple_of(it.align) == it.offset);
            end = it.offset + it.size;
        }
    });
}

#[test]
fn blobs_of_the_wrong_size_are_refused_with_both_sizes() {
    each_case(|rng, fields| {
        let end = blob(fields).len();
        let layout = layout(Some(5), end.next_multiple_of(8) + 256, Some(described(fields)));
        let short = (end > 0).then(|| [end - 1, rng.usize(..end)]);
        for length in short.into_iter().flatten().chain([end.next_multiple_of(16) + 1, end + 256]) {
            let error = layout.pack_blob(&vec![1; length], &dispatch()).unwrap_err().to_string();
            assert_eq!(error, format!("`k` takes {end} bytes of arguments, and was given {length}"));
        }
    });
    let error = layout(Some(5), 280, None).pack_blob(&[0; 16], &dispatch()).unwrap_err().to_string();
    assert_eq!(error, "`k` takes 24 (or 280, if it has no hidden ones) bytes of arguments, and was given 16");
}

#[test]
fn a_segment_that_ends_inside_the_hidden_block_is_not_overrun() {
    each_case(|rng, fields| {
        let base = blob(fields).len().next_multiple_of(8);
        let room = [4, 12, 24, 48, 124][rng.usize(..5)];
        let segment = layout(Some(5), base + room, Some(described(fields))).pack(&values(fields), &dispatch()).unwrap();
        assert_eq!(segment[base..], hidden_block(5)[..room]);
    });
}

#[test]
fn hidden_arguments_go_where_the_note_says() {
    let listed = [
        ("global_buffer", 0, 8),
        ("hidden_group_size_y", 20, 2),
        ("hidden_hostcall_buffer", 24, 8),
        ("hidden_none", 32, 8),
    ];
    let layout = layout(Some(5), 40, Some(listed.map(|(kind, offset, size)| argument(offset, size, kind)).to_vec()));
    let segment = layout.pack(&[Value::pointer(9)], &dispatch().hidden("hidden_hostcall_buffer", 11)).unwrap();
    assert_eq!(segment, [9, 0, 2 << 32, 11, 0].map(u64::to_le_bytes).concat());

    let refusal = |values: &[Value], dispatch| layout.pack(values, &dispatch).unwrap_err().to_string();
    assert_eq!(refusal(&[], dispatch()), "`k` takes 1 arguments, and was given 0");
    assert_eq!(refusal(&[1_u32.into()], dispatch()), "`k` takes 8 bytes as argument 0, and was given 4");
    assert_eq!(refusal(&[1_f64.into()], dispatch()), "`k` takes a pointer as argument 0, and was given a float");
    assert!(refusal(&[Value::pointer(9)], Dispatch::new([1; 3], [1, 1 << 16, 1])).contains("does not fit"));
}

#[test]
fn impossible_layouts_are_refused() {
    let overlapping = vec![argument(0, 8, "by_value"), argument(4, 4, "by_value")];
    assert!(try_layout(Some(5), Some(64), Some(overlapping)).unwrap_err().contains("argument 1"));
    assert!(try_layout(Some(5), Some(8), Some(vec![argument(8, 4, "hidden_grid_dims")])).is_err());
    assert!(try_layout(None, None, Some(vec![argument(8, usize::MAX, "by_value")])).is_err());
    assert!(try_layout(Some(5), Some(1 << 40), None).unwrap_err().contains("past the limit"));
}
