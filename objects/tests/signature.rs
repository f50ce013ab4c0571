//! Packs arguments for made-up kernel tables. Expected bytes follow MLIR's and LLVM's documented layouts.

use gpu_opt_objects::Kernel;
use gpu_opt_objects::signature::{Argument, Array, Dtype, Place, Signature};
use serde_json::{Value, json};

fn signature(entries: Vec<Value>) -> Signature {
    let kernel: Kernel = serde_json::from_value(json!({ "name": "k", "args": entries })).unwrap();
    Signature::of_kernel(&kernel).unwrap()
}

fn by_value(ty: &str, size: usize) -> Signature {
    signature(vec![json!({ "offset": 0, "size": size, "kind": "by_value", "source": { "argument": 0, "type": ty } })])
}

/// A matrix of f32 whose offset is 3 and whose strides are free, with indices of `index_size` bytes.
fn strided_matrix(index_size: usize) -> Signature {
    let memref = json!({ "element_type": "f32", "element_size": 4, "offset": 3, "sizes": [null, null], "strides": [null, null] });
    let fields =
        [("allocated", 0), ("aligned", 0), ("offset", 0), ("size", 0), ("size", 1), ("stride", 0), ("stride", 1)];
    let entry = |(number, (field, dimension)): (usize, (&str, u32))| {
        let (offset, size) = if number < 2 { (8 * number, 8) } else { (16 + index_size * (number - 2), index_size) };
        let ty = "memref<?x?xf32, strided<[?, ?], offset: 3>>";
        let memref = (field == "aligned").then_some(&memref);
        let source = json!({ "argument": 0, "type": ty, "field": field, "dimension": dimension, "memref": memref });
        json!({ "offset": offset, "size": size, "kind": "by_value", "source": source })
    };
    signature(fields.into_iter().enumerate().map(entry).collect())
}

#[test]
fn the_fields_of_any_view_lead_to_each_of_its_elements() {
    let mut rng = fastrand::Rng::with_seed(5);
    for index_size in [4, 8].repeat(500) {
        let shape = [rng.usize(1..5), rng.usize(1..5)];
        let mut array = Array::new(Place::Device, 4 * rng.u64(1000..2000), Dtype::named("float32").unwrap(), &shape);
        array.strides = vec![4 * rng.i64(-9..9), 4 * rng.i64(-9..9)].into();
        let blob = strided_matrix(index_size).pack(&[array.clone().into()], &[]).unwrap();

        let pointer = i64::from_le_bytes(blob[8..16].try_into().unwrap());
        let index = |bytes: &[u8]| i64::from(i32::from_le_bytes(bytes[..4].try_into().unwrap()));
        let indices: Vec<_> = blob[16..].chunks(index_size).map(index).collect();
        let [offset, rows, columns, row_stride, column_stride] = indices[..] else { panic!("{indices:?}") };
        assert_eq!([offset, rows, columns], [3, shape[0] as i64, shape[1] as i64]);
        let row = rng.i64(0..rows);
        let column = rng.i64(0..columns);
        let expected = array.address as i64 + row * array.strides[0] + column * array.strides[1];
        assert_eq!(pointer + 4 * (offset + row * row_stride + column * column_stride), expected, "{array:?}");
    }
}

#[test]
fn a_size_must_fit_the_kernels_index() {
    let array = Array::new(Place::Device, 0, Dtype::named("float32").unwrap(), &[1 << 31, 1]);
    let error = strided_matrix(4).pack(&[array.into()], &[]).unwrap_err();
    assert!(error.to_string().ends_with("its size of 2147483648 does not fit in 32 bits"), "{error}");
}

#[test]
fn a_vectors_elements_lie_bit_against_bit() {
    let list = |numbers: &[i128]| Argument::List(numbers.iter().copied().map(Argument::Integer).collect());
    assert_eq!(by_value("vector<2xi24>", 8).pack(&[list(&[1, -1])], &[]).unwrap(), [1, 0, 0, 255, 255, 255, 0, 0]);
    assert_eq!(by_value("vector<4xi1>", 1).pack(&[list(&[1, 0, 1, 1])], &[]).unwrap(), [0b1101]);
    let rows = Argument::List(vec![list(&[1, 2, 3]), list(&[4, 5, 6])]);
    assert_eq!(by_value("vector<2x3xi8>", 8).pack(&[rows], &[]).unwrap(), [1, 2, 3, 0, 4, 5, 6, 0]);
}

#[test]
fn a_large_integer_is_rounded_once() {
    // A double would round this to the tie between two singles, which would then go down.
    let number = (1 << 60) + (1 << 36) + 1;
    assert_eq!(by_value("f32", 4).pack(&[Argument::Integer(number)], &[]).unwrap(), (number as f32).to_le_bytes());
}

#[test]
fn a_structure_is_never_taken_for_its_address() {
    let structure = by_value("!llvm.ptr", 8);
    let array = Array::new(Place::Device, 0x1000, Dtype::Raw(8), &[1]);
    assert!(
        structure.pack(&[array.into()], &[]).is_err() && structure.pack(&[Argument::Integer(0x1000)], &[]).is_err()
    );
    assert_eq!(structure.pack(&[Argument::Bytes(vec![7; 8])], &[]).unwrap(), [7; 8]);
}

#[test]
fn no_table_makes_it_panic() {
    let types = ["i0", "i129", "i128", "index", "vector<0xi8>", "vector<99999999999x9xi1>", "vector<i8>", "<2 x half>"];
    let types =
        [&types[..], &["memref<*xvector<3xf32>, 1>", "memref<*x>", "complex<f4E2M1FN>", "f8E8M0FNU", ""]].concat();
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..5000 {
        let shape = vec![[0, 1, 4, usize::MAX][rng.usize(..4)]; rng.usize(..3)];
        let arguments = [
            Argument::Integer(rng.i128(..) >> rng.u32(..128)),
            Argument::Float(f64::from_bits(rng.u64(..))),
            Argument::Complex(1.0, 2.0),
            Argument::Typed(Dtype::Signed(32), vec![0; rng.usize(..20)]),
            Argument::List(vec![Argument::Integer(1); rng.usize(..3)]),
            Array::new(Place::Device, rng.u64(..), Dtype::named("float32").unwrap(), &shape).into(),
        ];
        let size = rng.usize(..20);
        let packed = by_value(types[rng.usize(..types.len())], size).pack(&arguments[rng.usize(..6)..][..1], &[]);
        assert!(packed.ok().is_none_or(|blob| blob.len() == size));
    }
}
