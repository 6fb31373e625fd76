use super::*;

/// Names with fixed text values; any other is unknown.
pub(crate) struct Given<'a>(pub &'a [(&'a str, &'a str)]);

impl Names for Given<'_> {
    fn name(&self, name: &str) -> Option<Value> {
        self.0.iter().find(|(given, _)| *given == name).map(|&(_, value)| value.into())
    }

    fn field(&self, _: &str, field: &str) -> Option<Value> {
        self.name(field)
    }

    fn over_hits(&self, expr: &Expr) -> Option<Value> {
        expr.value(self)
    }

    fn is_packaged(&self, kind: &str, name: &str) -> bool {
        (kind, name) == ("link-library", "z")
    }

    fn symbol_too_complex(&self) {}
}

fn evaluated(source: &str) -> Option<String> {
    let names = Given(&[("lib", "/opt/x/libfoo.so.12.4"), ("tag", "GLIBC_2.34")]);
    Expr::parse(source).unwrap().value(&names).map(|value| value.to_string())
}

#[test]
fn unknown_is_not_false() {
    assert_eq!(evaluated("not flags contains 'avx2'"), None);
    assert_eq!(evaluated("flags != 1 and true"), None);
    assert_eq!(evaluated("flags == 1 and false").unwrap(), "false");
    assert_eq!(evaluated("flags == 1 or true").unwrap(), "true");
    assert_eq!(evaluated("first(flags, 'x')").unwrap(), "x");
}

#[test]
fn conditions_hold() {
    for source in [
        "version(tag) > 2.9 and major(soversion(lib)) == 12",
        "soversion(lib) >= 12",
        "stem(lib) in ['libbar', 'libfoo'] and 3 not in [1, 2]",
        "lib like ['*/lib?oo.so*'] and not lib like '*.so'",
        "['avx', 'avx2'] contains 'avx' and not ['avx2'] contains 'avx'",
        "hex(0x10) == '0x10' and after(tag, '_') == 2.34",
        "base(['a/x', 'b/x']) == ['x']",
        "words('cairo>=1.2;libpq, z') == ['cairo', '1.2', 'libpq', 'z'] and not known(words(' '))",
        "runs_on('sm_80 sm_90', 8.6) and runs_on('compute_75', 12.0) and runs_on('sm_90a', 9.0)",
        "not (runs_on('sm_86 sm_90', 8.0) or runs_on('sm_90', 10.0) or runs_on('compute_100a', 10.3))",
        "packaged(words('cc --long my-lz -lz -lmine', '-l'), 'link-library') == ['z']",
    ] {
        assert_eq!(evaluated(source).unwrap(), "true", "{source}");
    }
}

#[test]
fn mistakes_are_named() {
    assert_eq!(Expr::parse("basename(lib)").unwrap_err(), "there is no function `basename`");
    assert_eq!(Expr::parse("base(a, b)").unwrap_err(), "`base` cannot take 2 arguments");
    assert_eq!(Expr::parse("a = 1").unwrap_err(), "cannot read the expression from `= 1`");
    assert_eq!(Expr::parse("a ==").unwrap_err(), "the expression is incomplete");
}

#[test]
fn a_function_is_named_as_a_rule_spells_it() {
    assert_eq!(Expr::parse("runs_on(a)").unwrap_err(), "`runs_on` cannot take 1 argument");
    assert_eq!(Expr::parse("function(a, b)").unwrap_err(), "`function` cannot take 2 arguments");
    assert_eq!(Expr::parse("runs_on(function(a), 8.6)").unwrap().to_string(), "runs_on(function(a), 8.6)");
}
