//! How a task's attachments appear in its first message.

use super::Assignment;
use crate::{
    model::{Fault, Image},
    tools::image,
};

/// What every agent gets with the question, whatever tools it has.
pub struct Attached {
    /// Follows the question. Empty if nothing is attached.
    pub note: String,
    pub images: Vec<Image>,
}

impl Attached {
    /// An image that cannot be shown crashes the run, since the team would be scored on a task that it never saw.
    pub async fn to(assignment: &Assignment) -> Result<Self, Fault> {
        let mut attached = Self { note: String::new(), images: Vec::new() };
        for file in &assignment.attachments {
            attached.note += if attached.note.is_empty() { "\n\n" } else { "\n" };
            if image::is_named(&file.name) {
                let content = assignment.files.get(file).await.map_err(Fault::Crash)?;
                attached.images.push(image::from_bytes(&content).map_err(|problem| {
                    Fault::Crash(format!("the attachment {:?}: {problem}; replace it in the dataset", file.name))
                })?);
                attached.note += &format!("Attached image: {}", file.name);
            } else {
                attached.note += &format!("Attached file: {}", file.name);
            }
        }
        Ok(attached)
    }
}
