//! What happens without dot: the person's edits, and commits on another machine.

use std::fs;
use std::path::Path;

use fastrand::Rng;

use super::home::Node;
use super::{Model, REPO};
use crate::support::World;

pub(super) const PACKAGES: [&str; 2] = ["one", "two"];
/// Files that the other machine adds, changes and removes. Some are folders of others.
const MOVING: [&str; 7] = [
    ".rc",
    ".tool",
    ".tool/rc",
    ".tool/deep/rc",
    ".config/app/rc",
    ".config/app/theme",
    ".config/other",
];
/// Files that it leaves alone, one in each package.
const STILL: [&str; 2] = ["one/.still-one", "two/.config/app/still-two"];
/// Files that only this machine has. git ignores those that end in `.local`.
const OWN: [&str; 4] = [".notes", ".own/list", ".config/app/own", ".config/app/own.local"];

/// A folder that Stow may have made one link of.
const FOLDED: &str = ".config/app";

impl Model {
    pub(super) fn new(seed: u64) -> Self {
        let world = World::new();
        world.fixture("git :").config("links.source = '~/.dotfiles'");
        world.write("origin/.gitignore", "*.local\n").write("origin/wallpapers/1.png", "");
        for path in STILL {
            world.write(&format!("origin/{path}"), "still\n");
        }
        world.sh("git init -q ../origin");
        let mut model = Model {
            world,
            rng: Rng::with_seed(seed),
            story: vec![format!("seed {seed}")],
            written: Vec::new(),
            expected: Default::default(),
            is_meddler: seed % 2 == 1,
            standing: Vec::new(),
            is_held: false,
        };
        model.publish();
        model.publish();
        model.world.sh("git clone -q ../origin .dotfiles");
        if model.rng.bool() {
            // As Stow would have left it, with a folded folder.
            model
                .world
                .sh("ln -s .dotfiles/one/.still-one .; ln -s ../.dotfiles/two/.config/app .config");
        }
        model.expected = model.tree();
        for _ in 0..3 {
            model.create();
        }
        model
    }

    /// Commits a few changes on the other machine.
    pub(super) fn publish(&mut self) {
        for _ in 0..self.rng.u8(1..4) {
            let package = self.rng.choice(PACKAGES).unwrap();
            let path = format!("origin/{package}/{}", self.rng.choice(MOVING).unwrap());
            let file = self.world.path(&path);
            let removes = file.is_file() && self.rng.bool();
            self.story.push(format!("{} {path}", if removes { "remove" } else { "write" }));
            let _ = fs::remove_dir_all(&file);
            for in_the_way in file.ancestors().filter(|part| part.is_file()) {
                fs::remove_file(in_the_way).unwrap();
            }
            if !removes {
                self.world.write(&path, format!("theirs {}\n", self.story.len()));
            }
        }
        self.world.sh("cd ../origin; git add -A; git commit -q --allow-empty -m more");
    }

    pub(super) fn edit(&mut self) {
        match self.rng.u8(0..4) {
            0 => self.create(),
            1 if self.is_meddler => self.meddle(),
            _ => self.append(),
        }
    }

    pub(super) fn stage(&mut self) {
        self.story.push("stage".to_owned());
        self.world.sh("git -C .dotfiles add -A");
    }

    pub(super) fn any_file_outside_repo(&mut self) -> Option<String> {
        let is_own = |path: &str| !path.starts_with(REPO) && path != ".gitconfig";
        let files = self
            .tree()
            .into_iter()
            .filter(|(path, node)| is_own(path) && matches!(node, Node::File(_)));
        let mut paths: Vec<String> = files.map(|(path, _)| path).collect();
        // Adopting a name that the other machine uses can rightly stop an undo of a pull.
        paths.retain(|path| self.is_meddler || !MOVING.contains(&path.as_str()));
        self.rng.choice(paths)
    }

    /// Makes a new file: in home, where it may be in a link's way, or in the repo.
    fn create(&mut self) {
        let path = match self.rng.u8(0..4) {
            0 => self.rng.choice([".rc", ".config/other"]).unwrap().to_owned(),
            1 => format!("{REPO}one/.private.local"),
            _ => self.rng.choice(OWN).unwrap().to_owned(),
        };
        // A path that had a link at the start, or has had one pruned, is dot's to put back.
        let is_free = self.world.path("home").join(&path).symlink_metadata().is_err();
        let is_disputed = MOVING.contains(&path.as_str()) && !self.standing.is_empty();
        // A folder that dot has unfolded cannot be folded again with a file of the person's in it.
        let is_in_unfolded = path.starts_with(FOLDED)
            && self.expected.contains_key(FOLDED)
            && !self.world.path("home").join(FOLDED).is_symlink();
        let is_meddling = is_disputed || is_in_unfolded;
        if is_free && !self.expected.contains_key(&path) && (self.is_meddler || !is_meddling) {
            self.write_line(&path);
        }
    }

    /// Adds a line to a file, through its link if it has one.
    fn append(&mut self) {
        let home = self.world.path("home");
        let mut paths: Vec<String> = self.tree().into_keys().collect();
        paths.retain(|path| {
            path != ".gitconfig" && !path.ends_with(".gitignore") && home.join(path).is_file()
        });
        paths.retain(|path| self.is_meddler || !is_moving(&self.real(path)));
        if let Some(path) = self.rng.choice(paths) {
            self.write_line(&path);
        }
    }

    /// Saves over a link as some editors do, or puts a file where a pull has been or will be.
    fn meddle(&mut self) {
        let moving = self.rng.choice(MOVING).unwrap();
        let package = self.rng.choice(PACKAGES).unwrap();
        let path = match self.rng.u8(0..3) {
            0 => moving.to_owned(),
            1 => format!("{REPO}{package}/{moving}"),
            _ => format!("{REPO}{package}/.tool/mine.local"),
        };
        let file = self.world.path("home").join(&path);
        if file.is_symlink() {
            fs::remove_file(&file).unwrap();
        }
        if !file.is_dir() && fs::create_dir_all(file.parent().unwrap()).is_ok() {
            self.write_line(&path);
        }
    }

    fn write_line(&mut self, path: &str) {
        let line = format!("mine {}", self.written.len());
        let text = format!("{}{line}\n", self.world.read(&format!("home/{path}")));
        self.world.write(&format!("home/{path}"), text);
        self.story.push(format!("write `{line}` to {path}"));

        let owner = self.owner(path);
        let node = self.expected.entry(owner).or_insert(Node::File(String::new()));
        if let Node::File(text) = node {
            *text += &format!("{line}\n");
        }
        self.written.push(line);
    }

    /// Where the file at `path` belongs once everything is undone: an adopted one goes home.
    fn owner(&self, path: &str) -> String {
        let real = self.real(path);
        let inside = real.strip_prefix(REPO).and_then(|rest| Some(rest.split_once('/')?.1));
        match inside {
            Some(inside)
                if !self.expected.contains_key(&real) && self.expected.contains_key(inside) =>
            {
                inside.to_owned()
            }
            _ => real,
        }
    }

    /// `path` with its links resolved.
    fn real(&self, path: &str) -> String {
        let home = self.world.path("home").canonicalize().unwrap();
        let real = home.join(path).canonicalize().unwrap();
        real.strip_prefix(&home).unwrap().display().to_string()
    }
}

fn is_moving(path: &str) -> bool {
    path.starts_with(REPO) && MOVING.iter().any(|moving| Path::new(path).ends_with(moving))
}
