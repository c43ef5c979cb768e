//! A disk that remembers what has been synced, and can show what a power cut would leave.
//!
//! This program defines `fsync` and `fdatasync` itself, so the store runs unchanged.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsString, c_int};
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

const SECTOR_BYTES: usize = 512;

static DISK: Mutex<Option<Disk>> = Mutex::new(None);

/// What is to go wrong, counted in syncs.
pub(crate) struct Faults {
    /// The first sync from this one on whose path ends so. The cut then follows within a few more.
    pub(crate) failing_sync: Option<(usize, &'static str)>,
    pub(crate) cut_at_sync: usize,
    /// Where the remains go.
    pub(crate) image: PathBuf,
}

struct Disk {
    root: PathBuf,
    faults: Faults,
    rng: Rng,
    syncs: usize,
    /// Of each folder, as of its last sync.
    names: HashMap<PathBuf, BTreeMap<OsString, Arc<File>>>,
    /// By inode. Holding the file keeps its number from being used again.
    contents: HashMap<u64, (Arc<File>, Vec<u8>)>,
    /// As on Linux, the pages of a failed sync count as clean, and no later one writes them.
    spoiled: HashMap<u64, Arc<File>>,
}

/// All that `root` holds now counts as synced.
pub(crate) fn watch(root: &Path, faults: Faults, rng: Rng) {
    let (names, contents, spoiled) = Default::default();
    let mut disk = Disk { root: root.into(), faults, rng, syncs: 0, names, contents, spoiled };
    disk.sync_all(root);
    *DISK.lock().unwrap() = Some(disk);
}

pub(crate) fn has_lost_power() -> bool {
    DISK.lock().unwrap().is_none()
}

pub(crate) fn cut_power() {
    if let Some(mut disk) = DISK.lock().unwrap().take() {
        disk.leave_remains();
    }
}

#[allow(unsafe_code)]
// SAFETY: it has the signature of the C library's function that it replaces.
#[unsafe(no_mangle)]
extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    fsync(descriptor)
}

#[allow(unsafe_code)]
// SAFETY: as for `fdatasync`.
#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    let path = fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap();
    let mut watched = DISK.lock().unwrap();
    let Some(disk) = watched.as_mut().filter(|disk| path.starts_with(&disk.root)) else { return 0 };
    disk.syncs += 1;
    let fails = |(from, end): &mut (usize, &str)| {
        disk.syncs >= *from && path.to_str().unwrap().ends_with(*end)
    };
    if disk.syncs == disk.faults.cut_at_sync {
        disk.leave_remains();
        *watched = None;
    } else if disk.faults.failing_sync.take_if(fails).is_some() {
        disk.faults.cut_at_sync =
            disk.syncs + [disk.rng.usize(1..4), disk.rng.usize(4..30)][disk.rng.usize(..2)];
        let file = Arc::new(File::open(path).unwrap());
        disk.spoiled.insert(inode(&file), file);
        // SAFETY: the C library gives each thread a valid place for its error number.
        unsafe { *libc::__errno_location() = libc::EIO };
        return -1;
    } else {
        disk.sync(&path);
    }
    0
}

impl Disk {
    fn sync_all(&mut self, path: &Path) {
        self.sync(path);
        fs::read_dir(path).into_iter().flatten().for_each(|it| self.sync_all(&it.unwrap().path()));
    }

    fn sync(&mut self, path: &Path) {
        if path.is_dir() {
            let open =
                |name: OsString| Some((name.clone(), File::open(path.join(name)).ok()?.into()));
            self.names.insert(path.into(), names_in(path).filter_map(open).collect());
            return;
        }
        let file = Arc::new(File::open(path).unwrap());
        if !self.spoiled.contains_key(&inode(&file)) {
            self.contents.insert(inode(&file), (file.clone(), content(&file)));
        }
    }

    fn leave_remains(&mut self) {
        self.copy_folder(&self.root.clone(), &self.faults.image.clone());
    }

    /// Each change of a name since the folder's last sync may or may not have been stored.
    fn copy_folder(&mut self, from: &Path, to: &Path) {
        fs::create_dir(to).unwrap();
        let synced = self.names.get(from).cloned().unwrap_or_default();
        for name in BTreeSet::from_iter(names_in(from).chain(synced.keys().cloned())) {
            let current = File::open(from.join(&name)).ok().map(Arc::new);
            match if self.rng.bool() { current } else { synced.get(&name).cloned() } {
                Some(file) if file.metadata().unwrap().is_dir() => {
                    self.copy_folder(&from.join(&name), &to.join(&name));
                }
                Some(file) => fs::write(to.join(name), self.remains_of(&file)).unwrap(),
                None => {}
            }
        }
    }

    /// What was not synced is dropped, kept, or torn by sectors.
    fn remains_of(&mut self, file: &File) -> Vec<u8> {
        let mut left = self.contents.get(&inode(file)).map(|it| it.1.clone()).unwrap_or_default();
        let written = content(file);
        let kept_in_four = [0, 2, 3, 4][self.rng.usize(..4)];
        let lengths = [left.len(), written.len(), self.rng.usize(left.len()..=written.len())];
        left.resize(lengths[self.rng.usize(..3)], 0);
        for (old, new) in left.chunks_mut(SECTOR_BYTES).zip(written.chunks(SECTOR_BYTES)) {
            if self.rng.u8(..4) < kept_in_four {
                old.copy_from_slice(&new[..old.len()]);
            }
        }
        left
    }
}

fn names_in(folder: &Path) -> impl Iterator<Item = OsString> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().file_name())
}

fn inode(file: &File) -> u64 {
    file.metadata().unwrap().ino()
}

fn content(file: &File) -> Vec<u8> {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    bytes
}
