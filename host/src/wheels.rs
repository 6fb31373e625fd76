//! The Python that `check` holds wheels against.

use whyfail_elf::python::PythonTarget;

use crate::probe::packages::environment::declarations;
use crate::probe::software::package_folders;

/// This machine may have any number of Pythons, so only the packages of the usual one are taken from it.
pub(crate) fn here() -> PythonTarget {
    let mut target = PythonTarget::default();
    target.installed = declarations(&package_folders(None)).map(|(it, _)| (it.name, it.version)).collect();
    target
}
