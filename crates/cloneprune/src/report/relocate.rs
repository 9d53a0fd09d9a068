//! Makes the paths of a unit that was compiled in another folder usable from this one.

use std::path::Path;

use cloneprune_core::source::SourceLine;
use rustc_hash::FxHashMap;

use super::Report;
use super::source::shortened;

impl Report {
    /// `directory` is where the compiler ran.
    pub fn relocate(&mut self, directory: &Path) {
        let mut files: Vec<&mut String> = self.files.iter_mut().collect();
        let mut locations: Vec<Option<&mut SourceLine>> = Vec::new();
        for function in &mut self.functions {
            files.push(&mut function.file);
            locations.push(function.location.as_mut());
        }
        for group in &mut self.groups {
            files.push(&mut group.file);
            locations.push(group.location.as_mut());
            locations.extend(group.versions.iter_mut().map(|each| each.location.as_mut()));
        }
        for copies in &mut self.copies {
            files.push(&mut copies.file);
            locations.push(copies.location.as_mut());
        }
        for candidate in &mut self.candidates {
            files.push(&mut candidate.file);
            locations.push(candidate.location.as_mut());
        }
        locations.extend(
            self.excerpts
                .iter_mut()
                .map(|each| Some(&mut each.location)),
        );
        files.extend(
            locations
                .into_iter()
                .flatten()
                .map(|location| &mut location.file),
        );

        let mut moved: FxHashMap<String, String> = FxHashMap::default();
        for file in files {
            let new = moved.entry(file.clone()).or_insert_with(|| {
                // What names no file, such as `<built-in>`, stays.
                let path = directory.join(&file).canonicalize();
                path.map_or_else(|_| file.clone(), |path| shortened(&path))
            });
            file.clone_from(new);
        }
    }
}
