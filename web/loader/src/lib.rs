//! Unpacks the page's module. LZMA makes it a quarter smaller than gzip, the best format that every browser unpacks.

use std::io::Read;

use lzma_rust2::LzmaReader;
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

#[wasm_bindgen]
pub fn unpack(packed: &[u8]) -> Result<Vec<u8>, JsError> {
    let mut module = Vec::new();
    LzmaReader::new_mem_limit(packed, u32::MAX, None)?.read_to_end(&mut module)?;
    Ok(module)
}
