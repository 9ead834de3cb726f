use crate::file::Entries;
use crate::folder::Folder;
use crate::news::News;
use crate::tally;
use parking_lot::Mutex;

/// Makes one profile of this run's and another's, if they are of the same method.
pub type JoinProfiles = fn(&[u8], &[u8]) -> Option<Vec<u8>>;

pub struct Archive {
    pub(crate) folder: Folder,
    /// The program's, and the JDK's.
    pub(crate) keys: [u128; 2],
    pub(crate) files: [Option<Entries>; 2],
    pub(crate) join_profiles: JoinProfiles,
    pub(crate) run_number: Option<u32>,
    /// Of the program's file. A thread holds this while it writes, and takes it before `news`.
    pub(crate) written_size: Mutex<u64>,
    pub(crate) news: Mutex<News>,
}

impl Archive {
    /// Takes the keys of the program's file and of the JDK's. `None` if there is no folder that can be trusted.
    pub fn open(keys: [u128; 2], join_profiles: JoinProfiles) -> Option<Archive> {
        let folder = Folder::locate().filter(Folder::is_usable)?;
        let files = keys.map(|key| Entries::open(&folder, key));
        let written_size = files[0].as_ref().map_or(0, Entries::size).into();
        let run_number = files[0].as_ref().and_then(|_| tally::count(&folder, keys[0]));
        Some(Archive { files, keys, folder, join_profiles, run_number, written_size, news: Mutex::default() })
    }

    /// Whether the program has run before.
    pub fn is_warm(&self) -> bool {
        self.files[0].is_some()
    }

    /// If this is the program's second run, its eighth or its thirty-second: that number. Such a run goes out of its way
    /// to add to the cache.
    pub fn studied_runs(&self) -> Option<u32> {
        self.run_number.filter(|&number| tally::is_for_study(number))
    }

    /// The program has changed much, so this counts as its second run.
    pub fn count_afresh(&self) {
        tally::restart(&self.folder, self.keys[0]);
    }
}
