//! What the fuzz targets and the mutation tests do with a file.

use gpu_opt_objects::kernarg::{Dispatch, Layout};
use gpu_opt_objects::{Format, best_for, bundle, unpack};

/// Reads `bytes` and uses all that is found. Returns whether they were accepted; it panics on a broken promise.
pub fn exercise(bytes: &[u8]) -> bool {
    let Ok(mut images) = unpack(bytes) else { return false };
    for object in images.iter_mut().take(4).map(|image| &mut image.contents) {
        object.estimate_occupancy(Some(192), u64::from(bytes[bytes.len() / 2]) << 9);
        for kernel in object.kernels.iter().take(8) {
            assert!(kernel.occupancy.is_none_or(|it| it.waves <= it.max_waves));
            let Ok(layout) = Layout::of(object, &kernel.name) else { continue };
            let blob = vec![1; layout.explicit_size().or(layout.size()).unwrap_or(8) as usize];
            let segment = layout.pack_blob(&blob, &Dispatch::new([1; 3], [1; 3]));
            assert!(segment.ok().is_none_or(|segment| segment.len() as u64 == layout.size().unwrap_or(8)));
        }
    }
    for device in ["gfx942:xnack-", "sm_90"] {
        assert!(best_for(device, &images).ok().is_none_or(|best| best.contents.target[..2] == device[..2]));
    }
    // A fatbin pads its payloads, which can change how a damaged one reads.
    images.retain(|image| image.contents.format != Format::Cubin || image.bytes.len() % 8 == 0);
    if let Ok(bundles) = bundle(&images) {
        assert_eq!(bundles.iter().map(|it| unpack(&it.bytes).unwrap().len()).sum::<usize>(), images.len());
    }
    true
}
