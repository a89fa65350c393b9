//! Why a file cannot be adopted. All of this is found out before anything moves.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use dot_tree::secrets::{self, SecretKind};
use dot_tree::{Code, Error, OrFail, Result, files};

use crate::layout::Package;

/// All of a file is searched for secrets, so a larger one is refused.
const LARGEST: u64 = 100 << 20;
/// As git does, a file with a NUL this early is taken not to be text.
const SNIFFED: usize = 8000;
/// How far into a file that is not text to search.
const BINARY_SEARCHED: usize = 1 << 20;
/// Keys that are not text are known by where they are, or what they are called.
const KEY_PLACES: [&str; 3] = ["private-keys-v1.d", "secring.gpg", "keyrings"];
const KEY_ENDINGS: [&str; 4] = ["p12", "pfx", "jks", "keystore"];

/// A person knows `file` as `name`.
pub(super) fn expect_no_secret(file: &Path, name: &str) -> Result<()> {
    let refusal = |what: &str| {
        let why =
            format!("{name} holds {what}, which must not go into a repo; nothing was adopted");
        Error::new(Code::Refused, why)
    };
    let private_key = || refusal("a private key").hint("name the other files one by one");
    if is_key_store(file) {
        return Err(private_key());
    }
    let text = read(file, name)?;
    let found = secrets::find(&text);
    if found.iter().any(|secret| secret.kind == SecretKind::PrivateKey) {
        return Err(private_key());
    }
    // In a picture, some bytes always look like a password.
    let Some(first) = found.first().filter(|_| !is_binary(text.as_bytes())) else { return Ok(()) };
    let line = text[..first.range.start].matches('\n').count() + 1;
    Err(refusal(&format!("a token or a password on line {line}")).hint(
        "keep it in a file outside the repo; if it is no secret, move the file into the package yourself, and apply",
    ))
}

/// Refuses whatever would stop `file` from becoming a link to the plain file `kept`.
pub(super) fn expect_movable(
    package: &Package,
    file: &Path,
    kept: &Path,
    name: &str,
) -> Result<()> {
    let cannot = |path: &Path, why: &str| {
        Err(Error::failed(format!("cannot adopt {name}: {} {why}", path.display())))
    };
    // Through a link, its place in the package could be anywhere, even the file itself.
    for folder in kept.ancestors().skip(1).take_while(|folder| *folder != package.root) {
        if folder.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return cannot(folder, "is in the way, and is no real folder");
        }
    }
    if package.root.symlink_metadata().is_ok() && !package.root.is_dir() {
        return cannot(&package.root, "is in the way, and is no folder");
    }
    for folder in [file, kept].into_iter().filter_map(Path::parent) {
        if !files::is_writable(folder) {
            return cannot(folder, "is read-only");
        }
    }
    match kept.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_file() => cannot(kept, "is in the way, and is no plain file"),
        Ok(_) if std::fs::read(kept).ok() == std::fs::read(file).ok() => Ok(()),
        Ok(_) => {
            let why = format!("the package already has another {name}, at {}", kept.display());
            Err(Error::failed(why).hint(
                "to keep yours, copy it over that one and adopt it again; to take the repo's, apply with `--replace`",
            ))
        }
    }
}

fn is_key_store(file: &Path) -> bool {
    let ending = file.extension().unwrap_or_default();
    file.iter().any(|part| KEY_PLACES.iter().any(|place| part == *place))
        || KEY_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
}

fn read(file: &Path, name: &str) -> Result<String> {
    let what = format_args!("read {name}");
    let mut opened = File::open(file).or_fail(what)?;
    if opened.metadata().or_fail(what)?.len() > LARGEST {
        return Err(Error::usage(format!("{name} is larger than the limit of 100 MiB")));
    }
    let mut bytes = Vec::new();
    opened.read_to_end(&mut bytes).or_fail(what)?;
    let has_byte_order_mark = encoding_rs::Encoding::for_bom(&bytes).is_some();
    if !has_byte_order_mark && is_binary(&bytes) {
        bytes.truncate(BINARY_SEARCHED);
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn is_binary(bytes: &[u8]) -> bool {
    bytes.iter().take(SNIFFED).any(|byte| *byte == 0)
}
