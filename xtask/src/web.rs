//! Builds the page into one file that needs no server.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use lzma_rust2::{LzmaOptions, LzmaWriter};
use sha2::{Digest, Sha256};
use whyfail_needs::{Need, named, rust_target};

use crate::cross::{cross_cargo, cross_dir};
use crate::setup::require;
use crate::shell::{command, run};

pub const TARGET: Need = rust_target!("wasm32-unknown-unknown");
const PAGE: &str = "dist/whyfail.html";
const MAX_BYTES: usize = 4_000_000;
const STYLES: &[&str] = &["base", "intake", "log", "results", "pictures", "catalogue"];

/// Drives the built page in Chromium, and compares its answers with the command's.
pub fn test(program: &Path) -> Result<()> {
    run(command("npm test --silent").current_dir("web").env("WHYFAIL", program))
}

pub fn bench() -> Result<()> {
    require(&[named("chromium"), named("node_modules"), Need::apt("rg", "ripgrep")])?;
    build()?;
    run(command("npm run --silent bench").current_dir("web"))
}

pub fn build() -> Result<()> {
    let arguments = "build --locked --package whyfail-web --package whyfail-web-loader --profile web";
    run(&mut cross_cargo(TARGET, &["-Ctarget-feature=+simd128"], arguments)?)?;
    let ((glue, module), (loader_glue, loader)) = (bind("whyfail_web")?, bind("whyfail_web_loader")?);
    let asset = |name: &str| fs::read_to_string(format!("web/assets/{name}"));
    // Both scripts define `wasm_bindgen`. A browser hashes the whole after turning its line ends into LF.
    let loader_glue = format!("const loader = (() => {{\n{loader_glue}\nreturn wasm_bindgen;\n}})();");
    let script = format!("{glue}\n{loader_glue}\n{}", asset("boot.js")?).replace('\r', "");
    let style = STYLES.iter().map(|name| asset(&format!("{name}.css"))).collect::<Result<String, _>>()?;
    ensure!(!script.contains("</script"), "the script would end its own element");
    let mut packed_loader = GzEncoder::new(Vec::new(), Compression::best());
    packed_loader.write_all(&loader)?;

    let page = asset("page.html")?
        .replace("@STYLE@", &style)
        .replace("@SCRIPT_HASH@", &STANDARD.encode(Sha256::digest(&script)))
        .replace("@SCRIPT@", &script)
        .replace("@LOADER@", &STANDARD.encode(packed_loader.finish()?))
        .replace("@MODULE@", &STANDARD.encode(lzma(&module)?));
    ensure!(page.len() <= MAX_BYTES, "the page is {} bytes, over its limit of {MAX_BYTES}", page.len());
    fs::create_dir_all("dist")?;
    fs::write(PAGE, &page)?;
    eprintln!("wrote {PAGE}: {} bytes", page.len());
    Ok(())
}

fn lzma(module: &[u8]) -> Result<Vec<u8>> {
    let mut options = LzmaOptions::with_preset(9);
    // WebAssembly aligns nothing, so a byte's position says nothing about it.
    (options.dict_size, options.pb, options.lc) = (u32::try_from(module.len())?, 0, 4);
    let mut packed = LzmaWriter::new_use_header(Vec::new(), &options, Some(module.len() as u64))?;
    packed.write_all(module)?;
    Ok(packed.finish()?)
}

/// wasm-bindgen's script and module. Its library is used, as its command must match the lock file's version exactly.
fn bind(name: &str) -> Result<(String, Vec<u8>)> {
    let built = cross_dir(TARGET)?.join("web");
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(built.join(format!("{name}.wasm")))
        .no_modules(true)?
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(built.join("bound"))?;
    let bound = |ending: &str| built.join(format!("bound/{name}{ending}"));
    Ok((fs::read_to_string(bound(".js"))?, fs::read(bound("_bg.wasm"))?))
}
