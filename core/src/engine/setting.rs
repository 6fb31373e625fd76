//! What the input shows of the place where a fix will be typed.

use super::EvalContext;
use crate::cure::{Installer, Privilege, Python, PythonInstaller, Setting};
use crate::facts::loader::Os;
use crate::facts::{Fact, Kind, Place};
use crate::word::parse_variant;

/// The kind of fact, made by templates, that tells of an installer, of root or of a Dockerfile.
const HINT: &str = "SettingHint";

/// The caller's setting, completed from the facts of the host that `place` is on.
pub(super) fn at(context: &EvalContext, place: &Place) -> Setting {
    let mut setting = context.setting.clone();
    if setting.observed.is_some() {
        return setting;
    }
    let is_here = |fact: &&Fact| {
        let host = fact.place.origin.host.as_ref();
        host.zip(place.origin.host.as_ref()).is_none_or(|(a, b)| a == b)
    };
    // A fact of the same input comes first: another input may describe the host outside a container.
    let nearest = |kind: &str, fits: &dyn Fn(&Fact) -> bool| {
        let facts = context.facts.named(kind).iter().filter(is_here).filter(|fact| fits(fact));
        facts.min_by_key(|fact| (fact.place.source != place.source, fact.place.quote.line.abs_diff(place.quote.line)))
    };
    let hint = |field: &'static str| nearest(HINT, &move |fact| fact.field(field).is_some());
    let has_own = |field| hint(field).is_some_and(|fact| fact.place.source == place.source);

    let os = nearest(Os::NAME, &|_| true).and_then(Fact::as_kind::<Os>);
    let hinted = || parse_variant(&hint("installer")?.field("installer")?.to_string());
    let musl = || nearest("Musl", &|_| true).map(|_| Installer::Apk);
    if setting.installer.is_none() {
        setting.installer = os.as_ref().and_then(installer_of).or_else(hinted).or_else(musl);
        (setting.distribution, setting.release) = os.map_or((None, None), |os| (Some(os.name), os.release));
    }
    setting.is_dockerfile |= has_own("is_dockerfile");
    if setting.privilege.is_none() && (setting.is_dockerfile || has_own("is_root")) {
        setting.privilege = Some(Privilege::Root);
    }
    if setting.python.is_none() && has_own("is_uv") {
        setting.python = Some(Python { installer: PythonInstaller::Uv, ..Python::default() });
    }
    setting
}

fn installer_of(os: &Os) -> Option<Installer> {
    Some(match (os.name.as_str(), os.release.as_deref()) {
        ("Debian" | "Ubuntu", _) => Installer::Apt,
        ("CentOS" | "RHEL" | "Oracle Linux", Some("6" | "7")) | ("Amazon Linux", Some("1" | "2")) => Installer::Yum,
        ("Photon OS", _) => Installer::Yum,
        ("openSUSE Leap", _) => Installer::Zypper,
        ("Alpine", _) => Installer::Apk,
        ("Arch Linux", _) => Installer::Pacman,
        ("CentOS" | "CentOS Stream" | "RHEL" | "Rocky Linux" | "AlmaLinux" | "Oracle Linux" | "Amazon Linux", _)
        | ("Fedora" | "Anolis OS" | "OpenCloudOS" | "openEuler", _)
        | ("Alibaba Cloud Linux", Some("3")) => Installer::Dnf,
        _ => return None,
    })
}
