//! The name of a wheel's file, which holds its tags.

use whyfail_core::Version;

/// The tags from before `manylinux_X_Y`, with their glibc.
const OLD_TAGS: &[(&str, &str)] = &[("manylinux1", "2.5"), ("manylinux2010", "2.12"), ("manylinux2014", "2.17")];

/// `NAME-VERSION[-BUILD]-PYTHONS-ABIS-PLATFORMS.whl`. It promises to work with every combination of its tags.
pub struct WheelName<'a> {
    pub pythons: Vec<&'a str>,
    pub abis: Vec<&'a str>,
    pub platforms: Vec<&'a str>,
}

impl<'a> WheelName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let fields: Vec<&str> = name.strip_suffix(".whl")?.split('-').collect();
        let [_, _, .., pythons, abis, platforms] = fields[..] else { return None };
        let [pythons, abis, platforms] = [pythons, abis, platforms].map(|tags| tags.split('.').collect());
        Some(Self { pythons, abis, platforms })
    }

    /// The oldest glibc on which pip installs it.
    pub fn glibc(&self) -> Option<Version> {
        self.platforms.iter().map(|tag| Some(manylinux(tag)?.0)).collect::<Option<Vec<_>>>()?.into_iter().min()
    }
}

/// The glibc and the architecture of a manylinux tag.
pub fn manylinux(tag: &str) -> Option<(Version, &str)> {
    let (family, rest) = tag.split_once('_')?;
    match OLD_TAGS.iter().find(|(old, _)| *old == family) {
        Some(&(_, glibc)) => Some((Version::parse(glibc)?, rest)),
        None => release_and_arch(rest).filter(|_| family == "manylinux"),
    }
}

/// 2.28 and `x86_64` for `2_28_x86_64`.
pub fn release_and_arch(text: &str) -> Option<(Version, &str)> {
    let (major, rest) = text.split_once('_')?;
    let (minor, arch) = rest.split_once('_').unwrap_or((rest, ""));
    Some((Version::parse(&format!("{major}.{minor}"))?, arch))
}
