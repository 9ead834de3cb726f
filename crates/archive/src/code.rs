//! Each method's versions of code, and its profile.

use crate::archive::Archive;
use crate::file::{self, Entries, Kind, Row};
use crate::limits::VERSIONS_KEPT;
use davit_abi::compiled::Request;
use std::time::Duration;

/// A stored version that may suit.
pub struct Candidate<'a> {
    archive: &'a Archive,
    file: &'a Entries,
    row: &'a Row,
    user: u32,
}

pub struct NewCode<'a> {
    pub request: Request,
    /// How many facts it rests on.
    pub facts: usize,
    pub bytes: &'a [u8],
    /// How long it took to make.
    pub cost: Duration,
    /// Whether it involves only the JDK, and so may serve every program.
    pub is_shared: bool,
}

impl Candidate<'_> {
    /// `None` when the entry is damaged.
    pub fn read(&self) -> Option<Vec<u8>> {
        self.file.read(self.row)
    }

    /// Its user is not offered it again.
    pub fn accept(&self) {
        self.archive.news.lock().installed.insert((self.user, self.row.identity()));
    }

    /// No one is offered it again, and it is left out when the file is written.
    pub fn refuse(&self) {
        self.archive.news.lock().refused.insert(self.row.identity());
    }
}

impl Archive {
    fn code_of(&self, key: u64) -> impl Iterator<Item = (&Entries, &Row)> {
        let files = self.files.iter().flatten().find(|file| file.has_code(key)).into_iter();
        files
            .flat_map(move |file| file.of(key).iter().map(move |row| (file, row)))
            .filter(|(_, row)| row.request().is_some())
    }

    /// `key` is not called if nothing is stored at all.
    pub fn has_code(&self, key: impl FnOnce() -> u64) -> bool {
        self.files.iter().any(Option::is_some) && self.code_of(key()).next().is_some()
    }

    /// The versions that would do for `request`, the best first. `user` tells apart methods that have the same key.
    pub fn candidates(&self, key: u64, user: u32, request: Request) -> Vec<Candidate<'_>> {
        let will_do = |made: Request| {
            made.tier >= request.tier && made.osr_bci == request.osr_bci && (request.speculates || !made.speculates)
        };
        let news = self.news.lock();
        let is_open =
            |row: &Row| !news.refused.contains(&row.identity()) && !news.installed.contains(&(user, row.identity()));
        let rows = self.code_of(key).filter(|(_, row)| row.request().is_some_and(will_do) && is_open(row));
        let mut candidates: Vec<_> = rows.map(|(file, row)| Candidate { archive: self, file, row, user }).collect();
        candidates.sort_by_key(|candidate| candidate.row.rank());
        candidates
    }

    pub fn add_code(&self, key: u64, NewCode { request, facts, bytes, cost, is_shared }: NewCode) {
        let append = |spool: &mut Entries| spool.append(key, Kind::Code(request), facts, bytes);
        let mut news = self.news.lock();
        // Writing must come to an end, so a repeat or yet another version is no reason for it.
        let (checksum, earlier) = (file::checksum(bytes), self.files[0].iter().flat_map(|file| file.of(key)));
        let versions = earlier.filter(|row| row.request().is_some() && !news.refused.contains(&row.identity()));
        let is_new = versions.clone().count() < VERSIONS_KEPT && versions.clone().all(|row| row.identity() != checksum);
        news.spool(&self.folder, append, (if is_new { cost } else { Duration::ZERO }, is_shared));
    }

    pub fn profile(&self, key: u64) -> Option<Vec<u8>> {
        let read = |file: &Entries| file.read(file.profile_row(key)?);
        self.files.iter().flatten().find_map(read)
    }

    pub fn keep_profile(&self, key: u64, bytes: Vec<u8>) {
        self.news.lock().unsaved.profiles.insert(key, bytes);
    }
}
