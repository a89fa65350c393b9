//! What the packages want in one folder of the target.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dot_tree::{OrFail, Result};

use crate::files::Child;
use crate::layout::{Layout, Package, renamed, same_file};
use crate::swap::{BESIDE, Links};

/// A file or a folder in a package.
#[derive(Clone)]
pub(crate) struct Claim<'a> {
    pub(crate) package: &'a Package,
    pub(crate) source: PathBuf,
    pub(crate) is_folder: bool,
}

/// A folder of the target, which may not exist yet.
pub(crate) struct Place {
    /// With its links resolved.
    pub(crate) real: PathBuf,
    /// As Stow's patterns see it: empty, or starting with a slash.
    pub(crate) inside: String,
}

impl Place {
    pub(crate) fn join(&self, name: &OsString) -> Place {
        Place {
            real: self.real.join(name),
            inside: format!("{}/{}", self.inside, name.to_string_lossy()),
        }
    }
}

impl Claim<'_> {
    /// What a link at `path` holds to lead here.
    pub(crate) fn seen_from(&self, path: &Path) -> PathBuf {
        way_to(&self.source, path.parent().unwrap_or(path))
    }
}

/// What a link in `folder` holds to lead to `source`.
pub(crate) fn way_to(source: &Path, folder: &Path) -> PathBuf {
    pathdiff::diff_paths(source, folder).unwrap_or_else(|| source.to_owned())
}

/// The claims on each name in `place`, by the `folders` that belong there. `exists` is whether that is a real folder.
pub(crate) fn claims<'a>(
    layout: &Layout,
    place: &Place,
    folders: &[Claim<'a>],
    exists: bool,
) -> Result<BTreeMap<OsString, Vec<Claim<'a>>>> {
    let mut claims: BTreeMap<OsString, Vec<Claim<'a>>> = BTreeMap::new();
    for &Claim { package, ref source, .. } in folders {
        let what = format_args!("read {}", source.display());
        for Child { name: stored, is_folder } in layout.files.children(source).or_fail(what)? {
            let source = source.join(&stored);
            if stored == BESIDE
                || layout
                    .ignores(package, &format!("{}/{}", place.inside, stored.to_string_lossy()))
            {
                continue;
            }
            let name = match renamed(&stored) {
                None => stored,
                Some(hidden) => {
                    let (usual, other) =
                        if package.renames { (hidden, stored) } else { (stored, hidden) };
                    // Stow may have been told otherwise on its command line.
                    if exists && same_file(&place.real.join(&other), &source) {
                        other
                    } else {
                        usual
                    }
                }
            };
            claims.entry(name).or_default().push(Claim { package, source, is_folder });
        }
    }
    Ok(claims)
}

/// The one of several claims on a file that wins, if Stow's options say.
pub(crate) fn winner<'c, 'a>(
    layout: &Layout,
    place: &Place,
    claims: &'c [Claim<'a>],
) -> Option<&'c Claim<'a>> {
    match claims {
        [only] => Some(only),
        _ if layout.deferred.find(&place.inside[1..]) => claims.first(),
        _ if layout.overridden.find(&place.inside[1..]) => claims.last(),
        _ => None,
    }
}

/// All that `folders` want in `place`, which is to be made whole. Of two claims on a file the first wins, so
/// that what is reachable through a folded link stays so.
pub(crate) fn links(layout: &Layout, place: &Place, folders: &[Claim<'_>]) -> Result<Links> {
    let mut links = Links::new();
    for (name, claims) in claims(layout, place, folders, false)? {
        let inner = place.join(&name);
        if !claims[0].is_folder {
            let claim = winner(layout, &inner, &claims)
                .filter(|claim| !claim.is_folder)
                .unwrap_or(&claims[0]);
            links.push((name.into(), Some(claim.seen_from(&inner.real))));
            continue;
        }
        let below = self::links(
            layout,
            &inner,
            &claims.into_iter().filter(|claim| claim.is_folder).collect::<Vec<_>>(),
        )?;
        links.extend(below.is_empty().then(|| (PathBuf::from(&name), None)));
        links.extend(below.into_iter().map(|(inside, link)| (Path::new(&name).join(inside), link)));
    }
    Ok(links)
}

/// A path that several packages have, and that Stow's options give to none of them.
pub(crate) struct Clash<'a> {
    pub(crate) path: PathBuf,
    pub(crate) claims: Vec<Claim<'a>>,
}

/// The clashes anywhere under `place`, which is not a real folder.
pub(crate) fn clashes<'a>(
    layout: &Layout,
    place: &Place,
    folders: &[Claim<'a>],
) -> Result<Vec<Clash<'a>>> {
    let mut found = Vec::new();
    if folders.len() < 2 {
        return Ok(found);
    }
    for (name, claims) in claims(layout, place, folders, false)? {
        let inner = place.join(&name);
        if claims.iter().all(|claim| claim.is_folder) {
            found.extend(clashes(layout, &inner, &claims)?);
        } else if is_clash(layout, &inner, &claims) {
            found.push(Clash { path: inner.real, claims });
        }
    }
    Ok(found)
}

/// Packages may share one file through a link in the repo.
pub(crate) fn is_clash(layout: &Layout, place: &Place, claims: &[Claim<'_>]) -> bool {
    winner(layout, place, claims).is_none()
        && !claims.iter().all(|claim| layout.files.are_same(&claim.source, &claims[0].source))
}
