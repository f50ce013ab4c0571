use gpu_opt_runtime::{Device, Dispatch, Result};

static KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels"));

fn main() -> Result<()> {
    let on = |device: Device| Ok((device.load(KERNELS)?.kernel("square")?, device.stream()?));
    let (square, stream) = Device::first_gpu().and_then(on).or_else(|_| on(Device::cpu()))?;
    let values = stream.upload(&[1.0_f32, 2.0, 3.0, 4.0])?;
    // SAFETY: each of the four threads uses one element of `values`, which outlives the read.
    unsafe { square.launch(&stream, &Dispatch::new([1, 1, 1], [4, 1, 1]), &[values.pointer()])? };
    println!("{:?}", stream.read::<f32>(&values)?);
    Ok(())
}
