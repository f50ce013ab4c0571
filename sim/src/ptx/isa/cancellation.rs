//! `clusterlaunchcontrol`, by which a cluster takes over one that has not started. Here every attempt fails, as any may.

use super::bulk::{Completion, Piece, deliver};
use crate::Result;
use crate::engine::workgroup_address;
use crate::lanes;
use crate::ptx::decoder::Decoder;
use crate::ptx::types::Type;
use crate::unwritten::Word;

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    if decoder.has("query_cancel") {
        decoder.ignore_the_rest();
        // Nothing was cancelled, so there is no block whose coordinates could be asked for.
        for output in decoder.output_vector(0, decoder.elements(0)?.len())? {
            decoder.compute(output, [], |[]| 0);
        }
        return Ok(());
    }
    let is_attempt = decoder.has("try_cancel");
    decoder.require(is_attempt)?;
    decoder.ignore(&["async", "mbarrier::complete_tx::bytes", "b128"]);
    let tells_all = decoder.has("multicast::cluster::all");
    let space = decoder.space();
    let response = decoder.address(0, space)?;
    let barrier = decoder.address(1, space)?;
    decoder.step(move |warp, context, lanes| {
        let responses = warp.addresses(context, response, lanes)?;
        let barriers = warp.addresses(context, barrier, lanes)?;
        let own = u64::from(warp.place.rank);
        let ranks = if tells_all { 0..warp.place.geometry.blocks_in_cluster() } else { own..own + 1 };
        for lane in lanes::each(lanes) {
            context.require_alignment(lane, responses[lane], 16)?;
            for rank in ranks.clone() {
                let start = workgroup_address(responses[lane], rank);
                let pieces = [start, start + 8].map(|to| Piece { to, word: Word::written(0) });
                let completion = Completion::Barrier(workgroup_address(barriers[lane], rank));
                deliver(context, lane, &pieces, Type::U64, None, completion)?;
            }
        }
        Ok(())
    });
    Ok(())
}
