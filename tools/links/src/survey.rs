//! Comparing what the packages want with what is in the target.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::FileType;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dot_tree::{Item, Kind, OrFail, Result};
use path_clean::PathClean;

use crate::conflict::{Conflict, Obstacle};
use crate::layout::{Layout, Package, WHOLE, same_file};
use crate::swap::{BESIDE, Entry, Links, Swap, links_in};
use crate::wanted::{self, Claim, Place, claims, winner};
use crate::{Cx, ID, ledger};

pub(crate) struct Survey<'a> {
    layout: &'a Layout,
    /// What can be done without losing anything.
    pub(crate) work: Vec<(Item, Swap)>,
    pub(crate) conflicts: Vec<Conflict>,
    /// The links that are as they should be.
    pub(crate) linked: Vec<PathBuf>,
    /// Dead links into the repo that we would not have made.
    pub(crate) strays: Vec<PathBuf>,
    /// The folders that were looked into, or are to be made.
    pub(crate) folders: HashSet<PathBuf>,
    /// Dead links are only pruned for these packages, if any were named.
    named: &'a [String],
}

impl<'a> Survey<'a> {
    pub(crate) fn of(
        cx: &Cx,
        layout: &'a Layout,
        packages: &'a [Package],
        named: &'a [String],
    ) -> Result<Self> {
        let mut survey = Survey {
            layout,
            work: Vec::new(),
            conflicts: Vec::new(),
            linked: Vec::new(),
            strays: Vec::new(),
            folders: HashSet::new(),
            named,
        };
        let roots: Vec<Claim<'a>> = packages
            .iter()
            .map(|package| Claim { package, source: package.root.clone(), is_folder: true })
            .collect();
        survey.folder(
            &Place { real: layout.target.clone(), inside: String::new() },
            &roots,
            layout.target.exists(),
        )?;
        // A folder that has left every package may still hold links to it.
        let mut known: BTreeSet<PathBuf> = ledger::folders(cx)?.into_keys().collect();
        known.extend(layout.before_pull.iter().flat_map(|before| before.folders.clone()));
        for real in known {
            if !survey.folders.contains(&real)
                && real.canonicalize().is_ok_and(|found| found == real && found.is_dir())
                && !layout.holds(&real)
            {
                survey.folder(&Place { real, inside: String::new() }, &[], true)?;
            }
        }
        Ok(survey)
    }

    fn folder(&mut self, place: &Place, folders: &[Claim<'a>], exists: bool) -> Result<()> {
        self.folders.insert(place.real.clone());
        let mut present: HashMap<OsString, FileType> = HashMap::new();
        if exists {
            let entries = place.real.read_dir().and_then(|entries| {
                entries
                    .map(|entry| {
                        entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))
                    })
                    .collect()
            });
            present = entries.or_fail(format_args!("read {}", place.real.display()))?;
        }
        let wanted = claims(self.layout, place, folders, exists)?;
        if let Some(first) = folders.first().filter(|_| !exists && wanted.is_empty()) {
            self.plan(first, &place.real, Entry::Absent, Entry::Folder(Links::new()));
        }
        // Working out each link's way to the repo would cost more than reading it does.
        let ways: Vec<PathBuf> =
            folders.iter().map(|folder| folder.seen_from(&place.real.join(BESIDE))).collect();
        for (name, claims) in wanted {
            let (place, found) = (place.join(&name), present.remove(&name));
            let way = folders
                .iter()
                .position(|folder| std::ptr::eq(folder.package, claims[0].package))
                .unwrap_or_default();
            let usual = ways[way].join(claims[0].source.file_name().unwrap_or_default());
            let link = found.filter(FileType::is_symlink).and_then(|_| place.real.read_link().ok());
            match (&claims[..], found, link) {
                ([only], _, Some(link))
                    if !only.is_folder && link.as_os_str() == usual.as_os_str() =>
                {
                    self.linked.push(place.real)
                }
                ([only], None, _) if !only.is_folder => {
                    self.plan(only, &place.real, Entry::Absent, Entry::Link(usual))
                }
                (_, _, link)
                    if claims.iter().all(|claim| {
                        claim.is_folder
                            || (found.is_some() && self.layout.files.is_dir(&claim.source))
                    }) =>
                {
                    self.wanted_folder(place, claims, found, link)?;
                }
                (_, _, link) => self.wanted_file(&place, &claims, found, link),
            }
        }
        let mut unwanted: Vec<_> = present
            .into_iter()
            .filter(|(name, kind)| kind.is_symlink() || name == BESIDE)
            .collect();
        unwanted.sort_by(|a, b| a.0.cmp(&b.0));
        unwanted.into_iter().for_each(|(name, _)| self.unwanted(place.real.join(name)));
        Ok(())
    }

    fn wanted_file(
        &mut self,
        place: &Place,
        claims: &[Claim<'a>],
        found: Option<FileType>,
        link: Option<PathBuf>,
    ) {
        let path = &place.real;
        if wanted::is_clash(self.layout, place, claims) {
            // `remove` still takes away the link that one of them has.
            self.linked.extend(
                link.filter(|_| claims.iter().any(|claim| same_file(path, &claim.source)))
                    .map(|_| path.clone()),
            );
            return self.clash(path, claims);
        }
        // Of packages that share a file, the one that really has it.
        let original = || claims.iter().find(|claim| !self.layout.files.is_link(&claim.source));
        let winner = winner(self.layout, place, claims).or_else(original).or(claims.first());
        // With one name, the file is the repo's own, seen through a mount or a link there.
        let is_itself = |claim: &Claim<'_>| {
            (same_file(path, &claim.source)
                && (link.is_some() || path.metadata().is_ok_and(|file| file.nlink() == 1)))
                || link.as_ref().is_some_and(|link| *link == claim.seen_from(path))
        };
        if claims.iter().any(is_itself) {
            return self.linked.extend(link.map(|_| path.clone()));
        }
        let Some(claim) = winner.filter(|claim| !claim.is_folder) else {
            return self.clash(path, claims);
        };
        let to = Entry::Link(claim.seen_from(path));
        let only_dead = |links: &Links| {
            links.iter().all(|(inside, link)| {
                link.as_ref().is_none_or(|link| self.dead_owner(&path.join(inside), link).is_some())
            })
        };
        match found.filter(FileType::is_dir).and_then(|_| links_in(path)).filter(only_dead) {
            Some(links) => {
                self.folders.extend(
                    links
                        .iter()
                        .flat_map(|(inside, _)| {
                            inside.ancestors().map(|folder| path.join(folder).clean())
                        })
                        .chain([path.clone()]),
                );
                self.plan(claim, path, Entry::Folder(links), to);
            }
            None => self.replace(std::slice::from_ref(claim), path, found, link, to),
        }
    }

    fn wanted_folder(
        &mut self,
        mut place: Place,
        mut claims: Vec<Claim<'a>>,
        found: Option<FileType>,
        link: Option<PathBuf>,
    ) -> Result<()> {
        if found.is_none_or(|found| found.is_dir()) {
            let protected = found.is_some() && self.layout.is_protected(&place.real);
            return if protected { Ok(()) } else { self.folder(&place, &claims, found.is_some()) };
        }
        let behind = place.real.canonicalize().ok().filter(|behind| behind.is_dir());
        if let Some(behind) = behind.as_ref().filter(|behind| !self.layout.holds(behind)) {
            place.real.clone_from(behind);
            return self.folder(&place, &claims, true);
        }
        // Stow has folded it: the whole folder is one link into a package.
        let folded = claims.iter().position(|claim| same_file(&place.real, &claim.source));
        let owner = link
            .as_ref()
            .filter(|_| folded.is_none() && behind.is_some())
            .and_then(|link| self.layout.owner(&place.real, link));
        let other = owner.map(|name| self.layout.package(&name)).transpose()?;
        let kept = other.as_ref().zip(behind).map(|(package, source)| Claim {
            package,
            source,
            is_folder: true,
        });
        if let Some(at) = folded {
            claims[..=at].rotate_right(1);
        }
        let unfolds = folded.is_some() || kept.is_some();
        let all: Vec<Claim<'_>> = kept.into_iter().chain(claims.iter().cloned()).collect();
        for clash in wanted::clashes(self.layout, &place, &all)? {
            self.clash(&clash.path, &clash.claims);
        }
        if folded.is_some() {
            // systemd passes over a folder of drop-ins that is a link.
            let must_be_real = place.inside.contains("/systemd/")
                && [".d", ".wants", ".requires"].iter().any(|end| place.inside.ends_with(end));
            if !must_be_real && wanted::links(self.layout, &place, &claims[1..])?.is_empty() {
                self.linked.push(place.real);
                return Ok(());
            }
        }
        let to = Entry::Folder(wanted::links(self.layout, &place, &all)?);
        let newest = &claims[claims.len() - 1];
        match link {
            Some(link) if unfolds => self.plan(newest, &place.real, Entry::Link(link), to),
            link => self.replace(&claims, &place.real, found, link, to),
        }
        Ok(())
    }

    /// Plans to put `to` at `path`, unless something there would be lost.
    fn replace(
        &mut self,
        claims: &[Claim<'_>],
        path: &Path,
        found: Option<FileType>,
        link: Option<PathBuf>,
        to: Entry,
    ) {
        let claim = &claims[claims.len() - 1];
        let is_stranded = |link: &Path| {
            claims.iter().any(|Claim { package, source, .. }| {
                let inside = source.strip_prefix(&package.root).unwrap_or(source);
                self.layout.is_stranded(path, link, &package.name, inside)
            })
        };
        let obstacle = match (found, link) {
            (None, _) => return self.plan(claim, path, Entry::Absent, to),
            (_, Some(link)) if self.leads_nowhere_in_repo(path, &link) || is_stranded(&link) => {
                return self.plan(claim, path, Entry::Link(link), to);
            }
            (_, Some(link)) => Obstacle::Link(link, to),
            (Some(found), _) if found.is_file() => Obstacle::File(to),
            (Some(found), _) if found.is_dir() => {
                Obstacle::Fixed("a folder is in the way; move it aside".to_owned())
            }
            _ => Obstacle::Fixed("a special file is in the way".to_owned()),
        };
        self.conflict(claim, path, obstacle);
    }

    fn clash(&mut self, path: &Path, claims: &[Claim<'_>]) {
        let names = claims.iter().map(|claim| claim.package.name.clone());
        self.conflict(&claims[0], path, Obstacle::Clash(names.collect()));
    }

    fn unwanted(&mut self, path: PathBuf) {
        let item = Item { kind: Kind::Removal, ..Item::new(ID, self.layout.name(&path)) };
        if path.ends_with(BESIDE) {
            let item = Item { reason: Some("left by a run that was killed".to_owned()), ..item };
            return self
                .work
                .insert(0, (item, Swap { path, from: Entry::Leftover, to: Entry::Absent }));
        }
        let Ok(link) = path.read_link() else { return };
        match self.dead_owner(&path, &link) {
            Some(owner)
                if path.to_str().is_some()
                    && (self.named.is_empty()
                        || self
                            .named
                            .iter()
                            .any(|name| self.layout.find(name) == Some(&owner))) =>
            {
                let place = if owner == WHOLE { "the repo" } else { &owner };
                let item = Item { reason: Some(format!("its file has left {place}")), ..item };
                self.work.push((item, Swap { path, from: Entry::Link(link), to: Entry::Absent }));
            }
            None if self.leads_nowhere_in_repo(&path, &link) => self.strays.push(path),
            _ => {}
        }
    }

    fn dead_owner(&self, path: &Path, link: &Path) -> Option<String> {
        self.layout.owner(path, link).filter(|_| self.leads_nowhere_in_repo(path, link))
    }

    fn leads_nowhere_in_repo(&self, path: &Path, link: &Path) -> bool {
        let source = path.with_file_name(link).clean();
        source.starts_with(&self.layout.dir) && self.layout.files.is_absent(&source)
    }

    fn plan(&mut self, claim: &Claim<'_>, path: &Path, from: Entry, to: Entry) {
        let readable = |links: &Links| links.iter().all(|(inside, _)| inside.to_str().is_some());
        if path.to_str().is_none() || matches!(&to, Entry::Folder(links) if !readable(links)) {
            return self.conflict(
                claim,
                path,
                Obstacle::Fixed("a name is not UTF-8 text; rename it in the repo".to_owned()),
            );
        }
        let reason = matches!((&from, &to), (Entry::Link(_), Entry::Folder(_)))
            .then(|| "becomes a folder of links".to_owned());
        self.work.push((
            Item { reason, ..self.layout.item(claim.package, path) },
            Swap { path: path.to_owned(), from, to },
        ));
    }

    fn conflict(&mut self, claim: &Claim<'_>, path: &Path, obstacle: Obstacle) {
        self.conflicts.push(Conflict {
            item: self.layout.item(claim.package, path),
            path: path.to_owned(),
            source: claim.source.clone(),
            obstacle,
        });
    }
}
