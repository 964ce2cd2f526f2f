//! Takes files out of a build's sight, and puts back those that it does not make again.
//!
//! A file is only ever renamed, so its contents, date, owner and other links stay as they are. A
//! shelf repeats the paths below some folder, so it needs no index that could be lost.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use walkdir::WalkDir;

use super::place::Place;

const NAME: &str = ".sprof-shelf";
/// How the name of a stand-in starts while it is being written.
const UNFINISHED: &str = ".sprof-copy";
/// The date by which a stand-in is known. It is in 1981, which every file system can store, and is
/// none of the round dates that reproducible builds give their files.
const DATE_OF_STAND_INS: Duration = Duration::from_secs(357_111_318);

#[derive(Clone, PartialEq)]
struct Shelf {
    folder: PathBuf,
    /// The folder whose paths it repeats.
    base: PathBuf,
}

impl Shelf {
    /// Here the build cannot come across the files, as one that packs its own sources would.
    fn in_state(place: &Place) -> Self {
        Self { folder: place.state.join(NAME), base: "/".into() }
    }

    fn within(base: &Path) -> Self {
        Self { folder: base.join(NAME), base: base.to_owned() }
    }

    /// Returns where the file now is.
    fn take(&self, file: &Path) -> io::Result<PathBuf> {
        let path = file.strip_prefix(&self.base).map_err(|_| ErrorKind::InvalidInput)?;
        let spot = self.folder.join(path);
        fs::create_dir_all(spot.with_file_name(""))?;
        fs::rename(file, &spot).map(|()| spot)
    }

    /// Returns the files that it has put back.
    fn clear(&self, homes: &Homes) -> anyhow::Result<Vec<PathBuf>> {
        let mut returned = Vec::new();
        let is_own = |name: &OsStr| name.as_encoded_bytes().starts_with(UNFINISHED.as_bytes());
        let spots = WalkDir::new(&self.folder).into_iter().flatten();
        for spot in spots.filter(|it| !is_own(it.file_name())) {
            let file = homes.follow(self.base.join(spot.path().strip_prefix(&self.folder)?));
            // A build that has removed the folder would have removed the file with it.
            let is_missed =
                !file.is_symlink() && !file.exists() && file.with_file_name("").is_dir();
            if spot.file_type().is_file() && (is_missed || is_stand_in(&file)) {
                fs::rename(spot.path(), &file).with_context(|| {
                    format!("cannot move {} back to {}", spot.path().display(), file.display())
                })?;
                returned.push(file);
            }
        }
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        Ok(returned)
    }
}

/// The copy appears whole and with its date, so a kill cannot leave one that passes for new.
fn leave_stand_in(original: &Path, file: &Path) -> io::Result<()> {
    let copy = tempfile::NamedTempFile::with_prefix_in(UNFINISHED, original.with_file_name(""))?;
    fs::copy(original, &copy)?;
    copy.as_file().set_modified(SystemTime::UNIX_EPOCH + DATE_OF_STAND_INS)?;
    Ok(copy.persist(file).map(drop)?)
}

fn is_stand_in(file: &Path) -> bool {
    let date = fs::symlink_metadata(file).and_then(|it| it.modified());
    date.is_ok_and(|it| it == SystemTime::UNIX_EPOCH + DATE_OF_STAND_INS)
}

/// The folders that files were taken from, kept open. A build may rename one to keep its last
/// release, and the files belong there.
#[derive(Default)]
struct Homes(BTreeMap<PathBuf, File>);

impl Homes {
    /// Enough for any project's programs, and well under the usual limit on open files.
    const LIMIT: usize = 256;

    fn remember(&mut self, file: &Path) {
        let home =
            file.parent().filter(|it| self.0.len() < Self::LIMIT && !self.0.contains_key(*it));
        self.0.extend(home.and_then(|it| Some((it.to_owned(), File::open(it).ok()?))));
    }

    /// Where `file` would be by now, had it stayed in its folder.
    fn follow(&self, file: PathBuf) -> PathBuf {
        let home = file.parent().and_then(|it| self.0.get(it));
        let now =
            home.and_then(|it| fs::canonicalize(format!("/proc/self/fd/{}", it.as_raw_fd())).ok());
        now.zip(file.file_name()).map_or_else(|| file.clone(), |(folder, name)| folder.join(name))
    }
}

#[derive(Default)]
pub struct Shelves {
    used: Vec<Shelf>,
    homes: Homes,
}

impl Shelves {
    /// All those that a killed process may have used, given the folders that builds write to.
    pub fn left_behind<'f>(place: &'f Place, folders: impl IntoIterator<Item = &'f Path>) -> Self {
        let others = folders.into_iter().chain([&*place.root]).map(Shelf::within);
        let used = others.chain([Shelf::in_state(place)]).filter(|it| it.folder.is_dir());
        Self { used: used.collect(), homes: Homes::default() }
    }

    /// Only a file that a build `is_known` to make goes into the cache, which users delete freely.
    ///
    /// A file that cannot be moved stays. If that matters, the verdict names it.
    pub fn take(&mut self, place: &Place, file: &Path, is_known: bool) -> Option<PathBuf> {
        let nearby = [Some(&*place.root), file.parent()].into_iter().flatten().map(Shelf::within);
        if file.extension().is_none_or(|it| it != "o") {
            self.homes.remember(file);
        }
        // A file can only be renamed within its file system.
        for shelf in is_known.then(|| Shelf::in_state(place)).into_iter().chain(nearby) {
            let spot = shelf.take(file).ok();
            if !self.used.contains(&shelf) {
                self.used.push(shelf);
            }
            if spot.is_some() {
                return spot;
            }
        }
        None
    }

    /// The same, but leaves a copy that is older than any source. A build can use that, or remake it.
    pub fn swap(&mut self, place: &Place, file: &Path, is_known: bool) -> io::Result<()> {
        let Some(spot) = self.take(place, file, is_known) else { return Ok(()) };
        leave_stand_in(&spot, file).or_else(|_| fs::rename(spot, file))
    }

    /// Returns the files that nothing has taken the place of.
    pub fn put_back(self) -> anyhow::Result<Vec<PathBuf>> {
        let returned: Vec<_> = self.used.iter().map(|it| it.clear(&self.homes)).collect();
        Ok(returned.into_iter().collect::<anyhow::Result<Vec<_>>>()?.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_made_again_comes_back_even_without_the_shelves() {
        let folder = tempfile::tempdir().unwrap();
        let place = Place::private(folder.path()).unwrap();
        let files = ["known", "unknown", "remade"].map(|name| place.root.join(name));
        let mut shelves = Shelves::default();
        for (file, is_known) in files.iter().zip([true, false, true]) {
            fs::write(file, "old").unwrap();
            shelves.take(&place, file, is_known);
            assert!(!file.exists());
        }
        fs::write(&files[2], "new").unwrap();
        assert_eq!(Shelves::left_behind(&place, []).put_back().unwrap().len(), 2);
        assert_eq!(files.map(|it| fs::read_to_string(it).unwrap()), ["old", "old", "new"]);
        assert!(!place.root.join(NAME).exists());
    }

    #[test]
    fn a_file_replaces_its_stand_in_even_without_the_shelves() {
        let folder = tempfile::tempdir().unwrap();
        let place = Place::private(folder.path()).unwrap();
        let files = ["used.o", "remade.o"].map(|name| place.root.join(name));
        let date = |file: &PathBuf| fs::metadata(file).unwrap().modified().unwrap();
        files.iter().for_each(|file| fs::write(file, "old").unwrap());
        let (before, mut shelves) = (date(&files[0]), Shelves::default());
        for file in &files {
            shelves.swap(&place, file, true).unwrap();
            assert!(date(file) < before && fs::read(file).unwrap() == b"old");
        }
        fs::write(&files[1], "new").unwrap();
        let unfinished = place.root.join(format!("{UNFINISHED}123"));
        fs::write(&unfinished, "ol").unwrap();
        shelves.take(&place, &unfinished, true);
        assert_eq!(Shelves::left_behind(&place, []).put_back().unwrap(), files[..1]);
        assert_eq!(date(&files[0]), before);
        assert_eq!(files.map(|it| fs::read_to_string(it).unwrap()), ["old", "new"]);
    }

    #[test]
    fn a_file_follows_its_folder_when_the_build_keeps_that_under_another_name() {
        let folder = tempfile::tempdir().unwrap();
        let place = Place::private(folder.path()).unwrap();
        let [dist, kept] = ["dist", "dist.1"].map(|name| place.root.join(name));
        let release = |text| fs::create_dir(&dist).and_then(|()| fs::write(dist.join("app"), text));
        release("old").unwrap();
        let mut shelves = Shelves::default();
        shelves.take(&place, &dist.join("app"), true);
        fs::rename(&dist, &kept).unwrap();
        release("new").unwrap();
        shelves.put_back().unwrap();
        let texts = [kept, dist].map(|it| fs::read_to_string(it.join("app")).unwrap());
        assert_eq!(texts, ["old", "new"]);
    }
}
