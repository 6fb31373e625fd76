//! The distribution, from `/etc/os-release`, `lsb_release`, `/etc/redhat-release`, `hostnamectl` or a report's `OS:` line.

use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::space0;
use nom::combinator::opt;
use nom::sequence::delimited;
use nom::{IResult, Parser};

use super::LineParser;
use crate::Version;
use crate::facts::Fact;
use crate::facts::loader::Os;
use crate::segment::Cursor;

pub(super) const PARSER: LineParser = LineParser {
    tool: "os-release",
    anchors: &[
        "PRETTY_NAME=",
        "VERSION_ID=",
        "DISTRIB_DESCRIPTION=",
        "Description:",
        "Operating System:",
        "OS: Ubuntu",
        "OS: Debian",
        "OS: CentOS",
        "OS: Red Hat",
        "OS: Rocky",
        "OS: Alma",
        "OS: Amazon",
        "OS: Alpine",
        "OS: openEuler",
        "OS: Anolis",
        "OS: Alibaba",
        "OS: UnionTech",
        "OS: UOS ",
        "Linux release",
        "Server release",
        "Stream release",
        "CentOS release",
        "Anolis OS release",
        "OpenCloudOS release",
        "openEuler release",
    ],
    parse,
};

/// How a distribution describes itself, its name in the tables, and how many parts of its release count.
const DISTRIBUTIONS: &[(&str, &str, usize)] = &[
    ("ubuntu", "Ubuntu", 2),
    ("debian", "Debian", 1),
    ("centos stream", "CentOS Stream", 1),
    ("centos", "CentOS", 1),
    ("red hat", "RHEL", 1),
    ("rocky", "Rocky Linux", 1),
    ("almalinux", "AlmaLinux", 1),
    ("oracle linux", "Oracle Linux", 1),
    ("amazon linux", "Amazon Linux", 1),
    ("fedora", "Fedora", 1),
    ("opensuse leap", "openSUSE Leap", 2),
    ("anolis", "Anolis OS", 1),
    ("opencloudos", "OpenCloudOS", 1),
    ("openeuler", "openEuler", 2),
    ("alibaba cloud linux", "Alibaba Cloud Linux", 1),
    ("uniontech os server", "UOS Server", 1),
    ("uos server", "UOS Server", 1),
    ("vmware photon", "Photon OS", 2),
    ("alpine", "Alpine", 2),
    ("arch linux", "Arch Linux", 0),
    ("nixos", "NixOS", 2),
];

/// `NAME` stands at most this far from `VERSION_ID`.
const OS_RELEASE_LINES: usize = 6;

fn parse(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    let os = if let Some(release) = message.strip_prefix("VERSION_ID=") {
        let mut around = line.preceding().take(OS_RELEASE_LINES).chain(line.following().take(OS_RELEASE_LINES));
        around.find_map(|other| other.message().strip_prefix("NAME=")).and_then(|name| distribution(name, release))
    } else if let Ok((description, _)) = label(message) {
        distribution(description, description)
    } else {
        message.split_once(" release ").and_then(|(name, release)| distribution(name, release))
    };
    Vec::from_iter(os.map(|os| line.fact(os)))
}

fn label(input: &str) -> IResult<&str, &str> {
    let key = alt((
        tag("PRETTY_NAME="),
        tag("DISTRIB_DESCRIPTION="),
        tag("Description:"),
        tag("Operating System:"),
        tag("OS:"),
    ));
    delimited(opt(alt((tag("- "), tag("* ")))), key, space0).parse(input)
}

fn distribution(description: &str, release: &str) -> Option<Os> {
    let description = description.trim_start_matches('"').to_ascii_lowercase();
    let &(mark, name, parts) = DISTRIBUTIONS.iter().find(|(mark, ..)| description.starts_with(mark))?;
    let number = |text: &str| Version::find(text.split('(').next()?).filter(|_| parts > 0);
    let release = number(release).map(|release| match (parts, mark) {
        // The first Amazon Linux is numbered by date.
        (_, "amazon linux") if (2011..=2018).contains(&release.major()) => "1".to_owned(),
        _ if name.starts_with("UOS") => format!("V{}", release.major()),
        (1, _) => release.major().to_string(),
        _ => release.series().to_string(),
    });
    Some(Os { name: name.into(), release })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    #[test]
    fn every_source_gives_the_name_and_release_of_the_tables() {
        for (text, name, release) in [
            ("PRETTY_NAME=\"Debian GNU/Linux 12 (bookworm)\"", "Debian", "12"),
            ("NAME=\"Rocky Linux\"\nID=rocky\nVERSION_ID=\"8.10\"", "Rocky Linux", "8"),
            ("Description:\tUbuntu 20.04.6 LTS", "Ubuntu", "20.04"),
            ("OS: Red Hat Enterprise Linux 9.2 (Plow) (x86_64)", "RHEL", "9"),
            ("CentOS Linux release 7.9.2009 (Core)", "CentOS", "7"),
            ("Anolis OS release 8.8", "Anolis OS", "8"),
            ("openEuler release 20.03 (LTS-SP3)", "openEuler", "20.03"),
            ("PRETTY_NAME=\"UnionTech OS Server 20\"", "UOS Server", "V20"),
            ("PRETTY_NAME=\"Alibaba Cloud Linux 3.2104 U10 (OpenAnolis Edition)\"", "Alibaba Cloud Linux", "3"),
        ] {
            assert_eq!(read::<Os>(text), [Os { name: name.into(), release: Some(release.into()) }]);
        }
    }

    #[test]
    fn other_descriptions_are_no_system() {
        assert_eq!(read::<Os>("Description: a tool for Ubuntu 22.04\n"), []);
    }
}
