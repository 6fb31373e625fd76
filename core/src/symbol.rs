//! Demangling, within limits.

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use crate::limits::{DEMANGLED_BYTES, SYMBOL_NESTING};
use crate::word::is_among;

/// Whether a function is one of `names`, under any of glibc's internal aliases.
pub(crate) fn is_function_among(function: &str, names: &str) -> bool {
    let name = function.trim_start_matches('_');
    let name = name.trim_start_matches("GI_").trim_start_matches("interceptor_").trim_start_matches('_');
    let name = name.split(['.', ' ']).next().unwrap_or(name);
    is_among(name, names) || name.strip_prefix("libc_").is_some_and(|name| is_among(name, names))
}

/// The symbol is nested too deeply, or expands too far, to be demangled.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TooComplex;

/// The readable form of a C++ or Rust symbol. Any other text comes back unchanged.
pub(crate) fn demangle(symbol: &str, with_parameters: bool) -> Result<String, TooComplex> {
    let mut name = Bounded(String::new());
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return fmt::write(&mut name, format_args!("{rust:#}")).map(|()| name.0).map_err(|_| TooComplex);
    }
    // Without the prefix, short C names would parse as types: `f` as `float`.
    if !symbol.starts_with("_Z") {
        return Ok(symbol.to_owned());
    }
    let parsed = match Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(SYMBOL_NESTING)) {
        Ok(parsed) => parsed,
        Err(cpp_demangle::error::Error::TooMuchRecursion) => return Err(TooComplex),
        Err(_) => return Ok(symbol.to_owned()),
    };
    let options = DemangleOptions::new();
    let options = if with_parameters { options } else { options.no_params().no_return_type() };
    parsed.structured_demangle(&mut name, &options).map(|()| name.0).map_err(|_| TooComplex)
}

/// The name of a C++ or Rust function as its source has it, without parameters. Any other text comes back unchanged.
pub fn function_name(symbol: &str) -> String {
    demangle(symbol, false).unwrap_or_else(|_| symbol.to_owned())
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_with_and_without_parameters() {
        assert_eq!(demangle("_ZN3foo3barEb", true).unwrap(), "foo::bar(bool)");
        assert_eq!(demangle("_ZN3foo3barEb", false).unwrap(), "foo::bar");
        assert_eq!(demangle("f", true).unwrap(), "f");
    }

    #[test]
    fn refuses_deep_nesting() {
        assert_eq!(demangle(&format!("_Z1f{}i", "P".repeat(5000)), true), Err(TooComplex));
    }
}
