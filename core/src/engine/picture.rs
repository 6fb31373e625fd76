//! Fills in the picture that a rule asks for.

use super::scope::Scope;
use crate::Value;
use crate::cpu::extension::Architecture;
use crate::cpu::flags::Flags;
use crate::facts::gpu::NvLinks;
use crate::facts::wait::{Hang, ThreadWait};
use crate::facts::{Kind, Place};
use crate::report::{Extension, GpuLinks, Picture, Waiter};
use crate::rule::PictureSpec;
use crate::rule::expr::Expr;

const X86_MILESTONES: &[&str] =
    &["sse2", "ssse3", "sse4_1", "sse4_2", "popcnt", "avx", "f16c", "fma", "bmi2", "avx2", "avx512f"];
const ARM_MILESTONES: &[&str] = &["asimd", "crc32", "atomics", "asimdhp", "asimddp", "sve", "i8mm", "bf16", "sve2"];
const LOONGARCH_MILESTONES: &[&str] = &["lsx", "lasx"];

/// More than any machine has; bounds what a garbled listing can ask for.
const MAX_GPUS: usize = 16;
const MAX_LINKS: u32 = 72;

/// None if the input lacks what the picture would show.
pub(super) fn draw(spec: &PictureSpec<Expr>, scope: &Scope) -> Option<Picture> {
    let text = |expr: &Expr| expr.value(scope).map(|value| value.to_string());
    let list =
        |expr: &Expr| expr.value(scope).map(|value| value.items().iter().map(Value::to_string).collect::<Vec<_>>());
    match spec {
        PictureSpec::Versions { of, needed, installed } => {
            Some(Picture::Versions { of: text(of)?, needed: text(needed)?, installed: text(installed)? })
        }
        PictureSpec::Extensions { flags, missing } => Some(extensions(&list(flags)?, &list(missing)?)),
        PictureSpec::Links => links(scope),
        PictureSpec::Waits => waits(scope),
    }
}

fn extensions(flags: &[String], missing: &[String]) -> Picture {
    let flags = Flags(flags);
    let milestones = match flags.architecture() {
        Architecture::X86 => X86_MILESTONES,
        Architecture::Arm => ARM_MILESTONES,
        Architecture::LoongArch => LOONGARCH_MILESTONES,
    };
    let others = missing.iter().map(String::as_str).filter(|flag| !milestones.contains(flag));
    // A list that was cut short says nothing of the flags past its end, so those are not drawn.
    let extension = |flag: &str| {
        let needed = missing.iter().any(|missing| missing == flag) && !flags.lists(flag);
        let present = flags.has_flag(flag).or(needed.then_some(false))?;
        Some(Extension { flag: flag.to_owned(), present, needed })
    };
    Picture::Extensions { extensions: milestones.iter().copied().chain(others).filter_map(extension).collect() }
}

fn links(scope: &Scope) -> Option<Picture> {
    let origin = &scope.fact.place.origin;
    let mut listed: Vec<_> =
        scope.context.facts.of::<NvLinks>().filter(|(_, fact)| fact.place.origin.may_share_host(origin)).collect();
    // One machine is drawn: the finding's own if it has a listing, and otherwise the first with a link that is down.
    let (_, chosen) =
        listed.iter().min_by_key(|(gpu, fact)| (fact.place.origin.host != origin.host, gpu.up > 0 && gpu.down == 0))?;
    let host = chosen.place.origin.host.clone();
    listed.retain(|(_, fact)| fact.place.origin.host == host);
    let mut gpus: Vec<GpuLinks> = Vec::new();
    for (gpu, _) in listed {
        let inactive = gpu.inactive.unwrap_or_default();
        let links = (0..gpu.up.saturating_add(gpu.down).min(MAX_LINKS))
            .map(|link| gpu.up > 0 && !inactive.contains(&link))
            .collect();
        if gpus.len() < MAX_GPUS && gpus.iter().all(|drawn| drawn.index != gpu.index) {
            gpus.push(GpuLinks { index: gpu.index, links });
        }
    }
    gpus.iter().any(|gpu| gpu.links.is_empty() || gpu.links.contains(&false)).then_some(Picture::Links { gpus, host })
}

fn waits(scope: &Scope) -> Option<Picture> {
    // The threads of these verdicts wait side by side, and it is unknown for whom.
    let hang = scope.fact.as_kind::<Hang>().filter(|hang| !["all-blocked", "all-waiting"].contains(&&*hang.verdict))?;
    let all = scope.context.facts.named(ThreadWait::NAME);
    let waiter = |place: &Place| {
        let at = all.binary_search_by_key(&place.position(), |fact| fact.place.position()).ok()?;
        let ThreadWait { thread, process, program, waits, object, site, .. } = all[at].as_kind()?;
        Some(Waiter { thread, process, program, waits: waits.word().into(), object, site })
    };
    let threads = std::iter::once(&scope.fact.place).chain(&scope.fact.support).map(waiter).collect::<Option<_>>()?;
    Some(Picture::Waits { threads, cycle: hang.is_cycle })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_past_the_end_of_a_cut_list_is_not_drawn_as_absent() {
        let flags: Vec<String> = "sse2 ssse3 sse4_1 sse4_2 popcnt lahf_lm".split(' ').map(String::from).collect();
        let Picture::Extensions { extensions } = extensions(&flags, &["avx".into()]) else { unreachable!() };
        let lacking: Vec<_> = extensions.iter().filter(|it| !it.present).map(|it| (&*it.flag, it.needed)).collect();
        assert_eq!(lacking, [("avx", true), ("f16c", false), ("fma", false)]);
    }
}
