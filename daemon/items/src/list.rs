//! A list in shared chunks, so that an edit replaces one chunk and comparing skips the others.

use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T: Eq> {
    chunks: Vec<Arc<Vec<T>>>,
    /// The index of each chunk's first item.
    starts: Vec<u32>,
    len: u32,
}

impl<T: Eq> Default for List<T> {
    fn default() -> List<T> {
        List { chunks: Vec::new(), starts: Vec::new(), len: 0 }
    }
}

impl<T: Eq> List<T> {
    pub fn push_chunk(&mut self, chunk: &Arc<Vec<T>>) {
        if !chunk.is_empty() {
            self.starts.push(self.len);
            self.len += chunk.len() as u32;
            self.chunks.push(chunk.clone());
        }
    }

    /// None is empty.
    pub fn chunks(&self) -> &[Arc<Vec<T>>] {
        &self.chunks
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        let chunk = self.starts.partition_point(|&start| start as usize <= index).checked_sub(1)?;
        self.chunks[chunk].get(index - self.starts[chunk] as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.chunks.iter().flat_map(|chunk| chunk.iter())
    }
}

impl<T: Eq> std::ops::Index<u32> for List<T> {
    type Output = T;

    fn index(&self, index: u32) -> &T {
        self.get(index as usize).expect("the index comes from this list")
    }
}
