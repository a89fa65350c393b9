//! Which packages this machine has, where the config does not list them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dot_tree::{Item, Result, quote};

use crate::files::Files;
use crate::layout::{Package, WHOLE, points_at, renamed, same_file};
use crate::ledger::Standing;
use crate::perform::{self, Step};
use crate::survey::Survey;
use crate::{Cx, ID, Layout, ledger};

/// Hidden files that any folder may have, and that say nothing of what it is for.
const LITTER: [&str; 3] = [".DS_Store", ".gitkeep", ".gitattributes"];

pub(crate) struct Selection {
    pub(crate) packages: Vec<Package>,
    /// The folders that nobody has asked for, or ruled out.
    pub(crate) left_out: Vec<String>,
}

impl Selection {
    /// The packages that are `named`; with none named, those of the config; or else this machine's.
    pub(crate) fn of(cx: &Cx, layout: &Layout, named: &[String]) -> Result<Self> {
        let listed = if named.is_empty() { cx.config.packages.as_deref() } else { Some(named) };
        if let Some(names) = listed {
            return Ok(Selection { packages: layout.packages(names)?, left_out: Vec::new() });
        }
        let known = ledger::packages(cx)?;
        let wanted = known.iter().filter(|(_, standing)| **standing != Standing::Removed);
        let mut own: BTreeSet<String> = wanted.map(|(name, _)| name.clone()).collect();
        own.extend(linked(layout, None));
        if let Some(before) = &layout.before_pull {
            own.extend(before.packages.iter().cloned());
        }

        // Taking on a first set of packages is the person's own step, and no part of a pull.
        let is_follow_up = cx.is_follow_up();
        let takes_dotfiles = !is_follow_up
            && known.values().all(|standing| *standing == Standing::Waiting)
            && in_use(cx, layout).is_empty();

        let mut selection = Selection { packages: Vec::new(), left_out: Vec::new() };
        for name in &layout.names {
            let is_wanted = own.contains(name)
                || (name == WHOLE && !is_follow_up)
                || (takes_dotfiles && has_dotfile(layout, name)?);
            if is_wanted {
                selection.packages.push(layout.package(name)?);
            } else {
                selection.left_out.push(name.clone());
            }
        }
        Ok(selection)
    }

    /// What a status lists, and does not count.
    pub(crate) fn left_out_items(&self, cx: &Cx, layout: &Layout) -> Vec<Item> {
        let item = |name: &String| {
            let command = format!("{} links apply {}", cx.tool().name, quote(name));
            Item::new(ID, format!("{name}/")).hold(format!("not linked here; `{command}` links it"))
        };
        let own = |name: &String| {
            Item::new(ID, name)
                .hold("no dotfile, so not linked; `links.packages = [\".\"]` links all")
        };
        self.left_out.iter().map(item).chain(layout.repo_own.iter().map(own)).collect()
    }
}

/// The packages that have a link. The config's does not count: a new machine has it before any other.
pub(crate) fn in_use(cx: &Cx, layout: &Layout) -> BTreeSet<String> {
    linked(layout, Some(&cx.dirs().config_file)).collect()
}

/// The names of the packages that have a link, other than the one at `except`.
fn linked<'a>(layout: &'a Layout, except: Option<&'a Path>) -> impl Iterator<Item = String> + 'a {
    let has_link = move |name: &&String| {
        let search = Search { layout, package: name, except };
        search.finds_link(&PathBuf::new(), &layout.target)
    };
    layout.names.iter().filter(has_link).cloned()
}

/// What is linked before a pull. Its files may all move, and leave nothing to tell that by.
pub(crate) struct BeforePull {
    pub(crate) packages: BTreeSet<String>,
    /// Those that have links in them.
    pub(crate) folders: BTreeSet<PathBuf>,
}

impl BeforePull {
    pub(crate) fn find(cx: &Cx) -> Result<Self> {
        let layout = Layout::of_files(cx, Files::default())?;
        let packages: Vec<Package> =
            linked(&layout, None).map(|name| layout.package(&name)).collect::<Result<_>>()?;
        let links = Survey::of(cx, &layout, &packages, &[])?.linked;
        Ok(BeforePull {
            packages: in_use(cx, &layout),
            folders: perform::parents(links.iter()).into_iter().map(Path::to_owned).collect(),
        })
    }
}

/// Keeps the ledger's packages in step with a change to links.
pub(crate) struct Tally {
    layout: Layout,
    in_use_before: BTreeSet<String>,
    /// What becomes of a package whose last link the step takes away.
    once_unlinked: Option<Standing>,
}

impl Tally {
    /// Call it before `step` runs, so that the next run finishes one that is killed.
    pub(crate) fn begin(cx: &Cx, step: &Step) -> Result<Option<Self>> {
        // An undo works without the repo.
        let Ok(layout) = Layout::read(cx) else { return Ok(None) };
        let owners: BTreeSet<&String> = step.items().filter_map(|item| item.to.as_ref()).collect();
        let wanted = layout.names.iter().filter(|name| owners.contains(name));
        ledger::set_packages(
            cx,
            wanted.map(|name| (name.clone(), Some(Standing::Waiting))).collect(),
        )?;

        let once_unlinked = if cx.is_undoing() {
            None
        } else if step.named {
            Some(Standing::Removed)
        } else {
            // After a bare `remove`, a bare `apply` brings the same packages back.
            Some(Standing::Linked)
        };
        Ok(Some(Tally { in_use_before: in_use(cx, &layout), layout, once_unlinked }))
    }

    pub(crate) fn end(self, cx: &Cx) -> Result<()> {
        let mut standings = BTreeMap::new();
        standings.extend(self.in_use_before.into_iter().map(|name| (name, self.once_unlinked)));
        standings.extend(
            in_use(cx, &self.layout).into_iter().map(|name| (name, Some(Standing::Linked))),
        );
        ledger::set_packages(cx, standings)
    }
}

struct Search<'a> {
    layout: &'a Layout,
    package: &'a str,
    except: Option<&'a Path>,
}

impl Search<'_> {
    /// Looks in the package's folder `inside`, whose place is the folder `place`.
    fn finds_link(&self, inside: &Path, place: &Path) -> bool {
        let root = self.layout.dir.join(self.package);
        let children = self.layout.files.children(&root.join(inside)).unwrap_or_default();
        children.into_iter().any(|child| {
            let inside = inside.join(&child.name);
            let mut places = renamed(&child.name).into_iter().chain([child.name.clone()]);
            places.any(|name| {
                let place = place.join(name);
                match place.read_link() {
                    Ok(_) if self.except.is_some_and(|except| same_file(except, &place)) => false,
                    Ok(link) if points_at(&place, &link, &root.join(&inside)) => true,
                    Ok(link) if self.layout.is_stranded(&place, &link, self.package, &inside) => {
                        true
                    }
                    _ => child.is_folder && place.is_dir() && self.finds_link(&inside, &place),
                }
            })
        })
    }
}

/// Whether linking it would put a hidden path in home, as wallpapers and notes would not.
fn has_dotfile(layout: &Layout, name: &str) -> Result<bool> {
    if !layout.targets_home() {
        return Ok(true);
    }
    let package = layout.package(name)?;
    Ok(layout.files.names(&package.root).any(|stored| {
        let is_renamed = package.renames && renamed(&stored).is_some();
        let stored = stored.to_string_lossy();
        (is_renamed || stored.starts_with('.'))
            && !LITTER.contains(&stored.as_ref())
            && !layout.ignores(&package, &format!("/{stored}"))
    }))
}
