//! `nvidia-smi topo -m`, where a GPU that lost links stands out from an otherwise uniform mesh.

use nom::bytes::complete::tag;
use nom::character::complete::u32;
use nom::combinator::all_consuming;
use nom::sequence::preceded;
use nom::{IResult, Parser};

use crate::facts::Fact;
use crate::facts::gpu::WeakNvLinkPaths;
use crate::parse::LineParser;
use crate::segment::Cursor;

pub(in crate::parse) const PARSER: LineParser = LineParser { tool: "nvidia-smi topo", anchors: &["GPU0 X"], parse };

/// Two GPUs may be a bridged pair, so it takes three to show a mesh.
const MIN_MESH_GPUS: usize = 3;

/// Four-way bridges give each pair up to this many links, and may leave other cards out; switches give more.
const MAX_BRIDGED_LINKS: u32 = 6;

fn parse(line: Cursor) -> Vec<Fact> {
    let rows = std::iter::once(line).chain(line.following()).zip(0..);
    let rows: Vec<(Cursor, Vec<u32>)> = rows.map_while(|(row, gpu)| Some((row, links(row.message(), gpu)?))).collect();
    let between = |from: usize, to: usize| rows[from].1.get(to).copied().unwrap_or(0);
    let best = |gpu: usize| (0..rows.len()).map(|peer| between(gpu, peer)).max().unwrap_or(0);
    let usual = (0..rows.len()).map(best).max().unwrap_or(0);
    let (full, weak): (Vec<usize>, Vec<usize>) = (0..rows.len()).partition(|&gpu| best(gpu) == usual);
    let is_mesh = full.iter().all(|&from| full.iter().all(|&to| from == to || between(from, to) == usual));
    if full.len() < MIN_MESH_GPUS || !is_mesh || usual < MAX_BRIDGED_LINKS {
        return Vec::new();
    }
    let weak = weak.into_iter().filter(|&gpu| best(gpu) > 0 || usual > MAX_BRIDGED_LINKS);
    weak.map(|gpu| rows[gpu].0.fact(WeakNvLinkPaths { index: gpu as u32, up: best(gpu), usual })).collect()
}

/// The NVLinks in each column of this GPU's row.
fn links(row: &str, gpu: u32) -> Option<Vec<u32>> {
    let mut cells = row.split_whitespace();
    (numbered("GPU", cells.next()?)? == gpu).then(|| cells.map(|cell| numbered("NV", cell).unwrap_or(0)).collect())
}

fn numbered(prefix: &str, cell: &str) -> Option<u32> {
    let parsed: IResult<_, _> = all_consuming(preceded(tag(prefix), u32)).parse(cell);
    parsed.ok().map(|(_, number)| number)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    #[test]
    fn finds_the_odd_gpu_in_a_mesh() {
        let matrix = "GPU0 X NV18 NV16 NV18\nGPU1 NV18 X NV16 NV18\nGPU2 NV16 NV16 X NV16\nGPU3 NV18 NV18 NV16 X\n";
        assert_eq!(read::<WeakNvLinkPaths>(matrix), [WeakNvLinkPaths { index: 2, up: 16, usual: 18 }]);
    }

    #[test]
    fn bridged_pairs_are_no_mesh() {
        let matrix = "GPU0 X NV12 SYS SYS\nGPU1 NV12 X SYS SYS\nGPU2 SYS SYS X PIX\nGPU3 SYS SYS PIX X\n";
        assert_eq!(read::<WeakNvLinkPaths>(matrix), []);
    }
}
