use super::*;

fn requirement(text: &str) -> Requirement {
    Requirement::parse(text).unwrap()
}

#[test]
fn markers_choose_the_requirements() {
    let text = "Name: My_Mesh\nVersion: 1.0+cu121\nRequires-Python: >=3.9.2\n\
                Requires-Dist: NumPy (<2,>=1.21) ; python_version < \"3.11\"\n\
                Requires-Dist: numpy>=1.23; python_version>='3.11' and (os_name == 'nt' or 'linux' in sys_platform)\n\
                Requires-Dist: pytest[all]; extra == 'test'\nRequires-Dist: colorama; platform_system == 'Windows'\n\
                Requires-Dist: shape @ https://example.org/shape.whl\nRequires-Dist: six\n\
                Requires-Dist: patch; python_full_version < '3.11.3'\n\nRequires-Dist: only-in-the-description\n";
    let metadata = PackageMetadata::parse(text).unwrap();
    let listed = |python| metadata.requirements(python).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!((&*metadata.name, &*metadata.version), ("my-mesh", "1.0+cu121"));
    assert_eq!(listed(Some("3.9")), ["numpy>=1.21,<2", "six", "patch"]);
    assert_eq!(listed(Some("3.11")), ["numpy>=1.23", "six"]);
    assert_eq!(listed(None), ["six"]);
    assert_eq!((metadata.refusal_of("3.8").as_deref(), metadata.refusal_of("3.9")), (Some(">=3.9.2"), None));
}

#[test]
fn two_ranges_give_the_shortest_that_fits_both() {
    let both = |one, other| requirement(one).and(&requirement(other)).map(|both| both.to_string());
    assert_eq!(both("a>=1.23,<3", "a>=1.19,<2.1,!=1.20").as_deref(), Some("a>=1.23,<2.1"));
    assert_eq!(both("a==2.4.1", "a>=2").as_deref(), Some("a==2.4.1"));
    assert_eq!(both("a>1", "a<1.1").as_deref(), Some("a>1,<1.1"));
    assert_eq!(both("a~=9.0", "a>=9.5").as_deref(), Some("a~=9.0,>=9.5"));
    assert_eq!(both("a<2", "a>=2"), None);
    assert!(requirement("a==2.4.1").accepts("2.4.1+cu121"));
}

#[test]
fn an_upgrade_stays_within_the_installed_major_release() {
    assert_eq!(requirement("a>=1.25").near("1.23.2").to_string(), "a>=1.25,<2");
    assert_eq!(requirement("a>=2").near("1.23.2").to_string(), "a>=2");
}
