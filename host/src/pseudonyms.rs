//! Redacts with the salt and the map of pseudonyms that stay on this machine.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use whyfail_core::{Catalogue, Detail, Redactor};

use crate::bundle::host_name;
use crate::observer::Observer;

/// Gives `work` a redactor with the site's salt and this machine's names, and adds what it replaced to the local map.
///
/// The salt is `WHYFAIL_SALT`, or else is kept with the map in `~/.local/state/whyfail`.
pub fn with_redactor<T>(
    catalogue: &Catalogue,
    observer: &dyn Observer,
    work: impl FnOnce(&mut Redactor) -> Result<T>,
) -> Result<T> {
    let folder = state_folder();
    let mut redactor = Redactor::new(catalogue, &salt(folder.as_deref(), observer)?);
    redactor.know_host(&host_name());
    let home = env::home_dir().and_then(|home| Some(home.file_name()?.to_str()?.to_owned()));
    let users = ["USER", "LOGNAME", "SUDO_USER"].into_iter().filter_map(|name| env::var(name).ok());
    users.chain(home.filter(|_| env::var_os("USER").is_none())).for_each(|user| redactor.know_user(&user));
    // Work that fails half way may have written pseudonyms too.
    let outcome = work(&mut redactor);
    if redactor.is_past_limit() {
        observer.warn(
            "there are over 30,000 different details of one kind; the further ones are replaced only where a pattern \
             finds them, and are not in the map of pseudonyms",
        );
    }
    if let Some(map) = folder.map(|folder| folder.join("pseudonyms.tsv"))
        && let Err(error) = extend_map(&map, &redactor)
    {
        observer.warn(&format!("cannot note the pseudonyms in {}: {error}", map.display()));
    }
    outcome
}

/// The folder for the salt and the map, if it exists or can be made.
fn state_folder() -> Option<PathBuf> {
    let set = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = set.or_else(|| Some(PathBuf::from(env::var_os("HOME")?).join(".local/state")))?.join("whyfail");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok().map(|()| folder)
}

fn salt(folder: Option<&Path>, observer: &dyn Observer) -> Result<Vec<u8>> {
    if let Some(salt) = env::var_os("WHYFAIL_SALT").filter(|salt| !salt.is_empty()) {
        return Ok(salt.into_encoded_bytes());
    }
    let mut random = [0; 16];
    File::open("/dev/urandom")
        .and_then(|mut source| source.read_exact(&mut random))
        .context("cannot read /dev/urandom")?;
    let fresh = format!("{:032x}", u128::from_le_bytes(random));
    Ok(folder.and_then(|folder| kept_salt(folder, &fresh).ok()).unwrap_or_else(|| {
        observer.warn("cannot keep a salt in the home folder, so pseudonyms differ from run to run; set WHYFAIL_SALT");
        fresh.into_bytes()
    }))
}

fn kept_salt(folder: &Path, fresh: &str) -> io::Result<Vec<u8>> {
    let path = folder.join("salt");
    if !path.exists() {
        let mut file = NamedTempFile::new_in(folder)?;
        writeln!(file, "{fresh}")?;
        // Nodes that share a home folder may race; the first wins and all read its salt.
        drop(file.persist_noclobber(&path));
    }
    let salt = fs::read(path)?.trim_ascii().to_vec();
    if salt.is_empty() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(salt) }
}

fn extend_map(path: &Path, redactor: &Redactor) -> io::Result<()> {
    let kept = fs::read_to_string(path).unwrap_or_default();
    let kept: BTreeSet<&str> = kept.split_inclusive('\n').collect();
    let named = redactor.replacements().into_iter().filter(|replacement| replacement.detail != Detail::Secret);
    let rows = named.map(|replacement| format!("{}\t{}\n", replacement.pseudonym, replacement.original));
    let new: String = rows.filter(|row| !kept.contains(row.as_str())).collect();
    if new.is_empty() {
        return Ok(());
    }
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)?.write_all(new.as_bytes())
}
