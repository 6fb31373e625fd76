//! What each release of PyTorch and TensorFlow requires, from its wheel's METADATA; and the versions of NumPy's C API.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::{curated, files, numbers, rows, save};

const COMPANIONS: &str = "\
# The release of torchvision and torchaudio for each PyTorch: the newest that pins it, or else the newest that admits it.
# Source: the METADATA of their wheels on PyPI.
package\ttorch\twheel";

const TORCH_BUILDS: &str = "\
# PyTorch's Linux builds: CUDA and cuDNN release, the wheel index under download.pytorch.org/whl, and whether PyPI serves that build.
# Sources: the METADATA of its wheels on PyPI, and xtask/src/tables/frameworks/torch-builds.tsv.
torch\tcuda\tcudnn\tindex\tpypi";

const OTHER_BUILDS: &str = "\
# The CUDA and cuDNN releases that TensorFlow and PaddlePaddle are built and tested with on Linux.
# Sources: the METADATA of TensorFlow's wheels on PyPI, and xtask/src/tables/frameworks/documented-builds.tsv.
package\trelease\tcuda\tcudnn";

const NUMPY_API: &str = "\
# The first NumPy with each C API version. Source: NumPy's numpyconfig.h.
api\tnumpy";

/// The METADATA of one wheel.
struct Wheel(String);

impl Wheel {
    fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        let headers = self.0.lines().take_while(|line| !line.is_empty());
        headers.filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    fn is(&self, name: &str) -> bool {
        self.values("Name").any(|own| own == name)
    }

    fn release(&self) -> &str {
        self.values("Version").next().unwrap_or_default()
    }

    /// The release after `operator` in a requirement such as `nvidia-cudnn-cu12 (<10,>=9.3) ; extra == "cuda"`.
    fn bound(&self, is_package: impl Fn(&str) -> bool, operator: &str) -> Option<&str> {
        self.values("Requires-Dist").find_map(|requirement| {
            let requirement = requirement.split(';').next()?;
            let name = requirement.split([' ', '[', '(', '<', '>', '=', '~']).next()?;
            let release = requirement.split_once(operator)?.1.split([',', ')', ' ']).next();
            release.filter(|_| is_package(name))
        })
    }

    /// The least CUDA series and cuDNN release that it asks for.
    fn cuda_and_cudnn(&self) -> Option<(String, &str)> {
        let least = |start: &str| {
            ["==", ">="].into_iter().find_map(|operator| self.bound(|name| name.starts_with(start), operator))
        };
        Some((series(least("nvidia-cuda-runtime").or(least("cuda-toolkit"))?), least("nvidia-cudnn-cu")?))
    }
}

fn series(release: &str) -> String {
    release.split('.').take(2).collect::<Vec<_>>().join(".")
}

pub fn write(folder: &str) -> Result<()> {
    let found = files(Path::new(folder), |name| name.ends_with(".metadata"))?;
    let mut wheels: Vec<Wheel> = found.into_iter().map(|(_, text)| Wheel(text)).collect();
    wheels.sort_by_key(|wheel| numbers(wheel.release()));
    let header = format!("{folder}/numpyconfig.h");
    let header = fs::read_to_string(&header).with_context(|| format!("cannot read {header}"))?;
    let tables = [
        ("torch-companions", COMPANIONS, companions(&wheels)),
        ("torch-cuda-builds", TORCH_BUILDS, torch_builds(&wheels)?),
        ("framework-cuda-builds", OTHER_BUILDS, other_builds(&wheels)?),
        ("numpy-api", NUMPY_API, numpy_api(&header)),
    ];
    tables.iter().try_for_each(|(name, head, rows)| save(&format!("rules/tables/{name}.tsv"), "frameworks", head, rows))
}

fn companions(wheels: &[Wheel]) -> Vec<String> {
    fn torch_bound<'a>(wheel: &'a Wheel, operator: &str) -> Option<&'a str> {
        wheel.bound(|name| name == "torch", operator)
    }
    let releases =
        wheels.iter().filter_map(|it| if it.is("torch") { Some(it.release()) } else { torch_bound(it, "==") });
    let releases: BTreeMap<_, _> = releases.map(|release| (numbers(release), release)).collect();
    let mut rows = Vec::new();
    for package in ["torchvision", "torchaudio"] {
        for (number, torch) in &releases {
            let newest_first = || wheels.iter().rev().filter(|wheel| wheel.is(package));
            let pinning = newest_first().find(|wheel| torch_bound(wheel, "==") == Some(torch));
            let admitting =
                newest_first().find(|wheel| torch_bound(wheel, ">=").is_some_and(|it| numbers(it) <= *number));
            rows.extend(
                pinning.or(admitting).map(|wheel| format!("{package}\t{torch}\t{package}=={}", wheel.release())),
            );
        }
    }
    rows
}

fn torch_builds(wheels: &[Wheel]) -> Result<Vec<String>> {
    let mut builds = BTreeMap::new();
    let mut add = |torch: &str, cuda: &str, cudnn: &str, pypi: &str| {
        let row = format!("{torch}\t{cuda}\t{cudnn}\tcu{}\t{pypi}", cuda.replace('.', ""));
        builds.insert((numbers(torch), numbers(cuda)), row);
    };
    for words in rows(&curated("frameworks/torch-builds.tsv")?) {
        add(words[0], words[1], words.get(2).copied().unwrap_or_default(), "no");
    }
    for wheel in wheels.iter().filter(|wheel| wheel.is("torch")) {
        let (cuda, cudnn) =
            wheel.cuda_and_cudnn().with_context(|| format!("torch {} names no CUDA", wheel.release()))?;
        add(&series(wheel.release()), &cuda, cudnn, "yes");
    }
    Ok(builds.into_values().collect())
}

fn other_builds(wheels: &[Wheel]) -> Result<Vec<String>> {
    let mut builds = BTreeMap::new();
    for wheel in wheels.iter().filter(|wheel| wheel.is("tensorflow")) {
        let release = series(wheel.release());
        let (cuda, cudnn) = wheel.cuda_and_cudnn().with_context(|| format!("tensorflow {release} names no CUDA"))?;
        builds.insert(numbers(&release), format!("tensorflow\t{release}\t{cuda}\t{}", series(cudnn)));
    }
    let documented = curated("frameworks/documented-builds.tsv")?;
    let documented = documented.lines().filter(|line| !line.starts_with('#')).map(String::from);
    Ok(builds.into_values().rev().chain(documented).collect())
}

/// From lines such as `#define NPY_2_4_API_VERSION 0x00000015`.
fn numpy_api(header: &str) -> Vec<String> {
    let definition = |line: &str| {
        let (release, api) = line.strip_prefix("#define NPY_")?.split_once("_API_VERSION 0x")?;
        Some((u32::from_str_radix(api.trim(), 16).ok()?, release.replace('_', ".")))
    };
    // Read from the end, the first release with each version is the one that stays.
    let firsts: BTreeMap<_, _> = header.lines().rev().filter_map(definition).collect();
    firsts.iter().map(|(api, release)| format!("{api}\t{release}")).collect()
}
