//! The form of text that the scan searches: lower case, with no white space or quotation marks.
//!
//! Templates forgive exactly those differences, so one search also finds messages that were re-spaced or wrapped.

const KEEP: u16 = 1 << 8;

/// For each byte: what it becomes, and the flag above.
type Table = [u16; 256];

const SQUEEZED: Table = table(false);
const SKELETON: Table = table(true);

const fn table(zeroes_digits: bool) -> Table {
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 {
        let byte = if zeroes_digits { zero_digit(index as u8) } else { index as u8 };
        let keep = if byte > b' ' && !is_quote(byte) { KEEP } else { 0 };
        table[index] = byte.to_ascii_lowercase() as u16 | keep;
        index += 1;
    }
    table
}

pub(crate) fn squeeze(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    translate(bytes, &SQUEEZED, &mut out);
    out
}

/// Squeezed, and with every digit made zero.
pub(crate) fn skeleton(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    skeleton_onto(bytes, &mut out);
    out
}

pub(crate) fn skeleton_onto(bytes: &[u8], out: &mut Vec<u8>) {
    translate(bytes, &SKELETON, out);
}

pub(crate) fn without_hex_digits(bytes: &[u8]) -> Vec<u8> {
    const TABLE: Table = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < 256 {
            table[byte as usize] = byte | if (byte as u8).is_ascii_hexdigit() { 0 } else { KEEP };
            byte += 1;
        }
        table
    };
    let mut out = Vec::new();
    translate(bytes, &TABLE, &mut out);
    out
}

fn translate(bytes: &[u8], table: &Table, out: &mut Vec<u8>) {
    // A `u8` cannot point outside this buffer, which spares a check for each byte.
    let mut buffer = [0; 256];
    for piece in bytes.chunks(u8::MAX.into()) {
        let mut len = 0_u8;
        // Every byte is written and only the count depends on it, so there is no branch to mispredict.
        for &byte in piece {
            let [translated, is_kept] = table[usize::from(byte)].to_le_bytes();
            buffer[usize::from(len)] = translated;
            len += is_kept;
        }
        out.extend_from_slice(&buffer[..len.into()]);
    }
}

pub(crate) const fn is_quote(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"' | b'`')
}

pub(crate) const fn zero_digit(byte: u8) -> u8 {
    if byte.is_ascii_digit() { b'0' } else { byte }
}
