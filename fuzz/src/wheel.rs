//! A wheel's name and tags, and what its metadata requires. The wheel is packed here, so that no checksum is in the way.
//!
//! An input is the wheel's name, its `METADATA`, an extension and a library beside that.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use whyfail_elf::python::{PackageMetadata, PythonTarget, dist_info, judge_wheels};
use whyfail_elf::{MemoryFileSystem, Standard, resolve_against};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::{Target, common, resolver};

pub const TARGET: Target = Target { name: "wheel", run, seeds, code: &["elf/src/python", "elf/src/tags"] };

const MEMBERS: [&str; 3] = ["p-1.dist-info/METADATA", "p/m.abi3.so", "p/lib/liba.so"];

fn run(input: &[u8]) {
    let [name, metadata, extension, library] = common::parts(input);
    let name = String::from_utf8_lossy(name).replace(['/', '\0'], "");
    dist_info(&name);
    if let Some(metadata) = PackageMetadata::parse(&String::from_utf8_lossy(metadata)) {
        combine_requirements(&metadata);
    }

    let (mut disk, wheel) = (MemoryFileSystem::default(), PathBuf::from(format!("/wheels/{name}.whl")));
    disk.add(&wheel, &packed([metadata, extension, library]).unwrap());
    let standards = [Standard::Tags, Standard::System(&resolver::named_system())];
    for resolution in resolve_against(&disk, &wheel, &standards).into_iter().flatten().flatten() {
        common::assert_is_plain(&resolution.text);
    }
    let mut target = PythonTarget::default();
    (target.series, target.is_closed) = (vec!["3.11".into()], true);
    common::assert_is_plain(&judge_wheels(&disk, &[wheel], Some(Path::new("/wheels")), &target));
}

fn combine_requirements(metadata: &PackageMetadata) {
    metadata.supports("3.12");
    for pair in metadata.requirements(Some("3.9")).windows(2).take(4) {
        let (one, other, release) = (pair[0], pair[1], &metadata.version);
        common::assert_is_plain(&one.near(release).to_string());
        if let Some(both) = one.and(other) {
            assert_eq!(both.accepts(release), one.accepts(release) && other.accepts(release), "{one} and {other}");
        }
    }
}

fn packed(members: [&[u8]; 3]) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in MEMBERS.iter().zip(members).filter(|(_, bytes)| !bytes.is_empty()) {
        archive.start_file(path, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))?;
        archive.write_all(bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}

const METADATA: &str = r#"Name: p
Version: 1.24.0rc1+cu121
Requires-Python: >=3.9, !=3.10.*, <4
Classifier: Programming Language :: Python :: 3.11
Requires-Dist: numpy[test] (>=1.23,<2)
Requires-Dist: numpy~=1.24.0; python_version < "3.12" and (sys_platform == 'linux' or extra == "gpu")
Requires-Dist: p==1.*,!=1.2.post1; platform_machine in "x86_64 arm64" or "3.9.1" <= python_full_version
Requires-Dist: torch===2.1
"#;

fn seeds() -> Result<Vec<Vec<u8>>> {
    let files = common::made_by(resolver::BUILD)?;
    let tags = [
        "cp312-abi3-manylinux_2_28_x86_64",
        "1-cp39-cp39-manylinux_2_17_x86_64.manylinux2014_x86_64",
        "cp313-cp313t-musllinux_1_2_aarch64",
        "pp310-pypy310_pp73-linux_i686",
        "py2.py3-none-any",
    ];
    let seed = |tags: &str, natives: &str| {
        common::joined(&[format!("p-1-{tags}").as_bytes(), METADATA.as_bytes(), &common::chosen(&files, natives)])
    };
    Ok(tags.iter().flat_map(|tags| ["-", "m a", "b32", "cpu b"].map(|natives| seed(tags, natives))).collect())
}
