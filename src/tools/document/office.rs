//! The text of Word and PowerPoint files, which mark up paragraphs and tables with the same names.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, anyhow};
use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};
use zip::ZipArchive;

use super::{MAX_BYTES, check_size};

/// What lies in these is not on the page: a second form of a drawing, tab stops, and text that was moved away.
const UNSEEN: [&str; 4] = ["Fallback", "tabs", "tabLst", "moveFrom"];

struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

/// One part's reference to another.
struct Link {
    id: String,
    kind: String,
    part: String,
}

pub fn docx(content: &[u8]) -> Result<String> {
    let mut package = Package(ZipArchive::new(Cursor::new(content))?);
    let main = package.main_part()?;
    let mut text = paragraphs(&package.read(&main)?)?;
    let links = package.links(&main)?;
    for kind in ["header", "footer", "footnotes", "endnotes", "comments"] {
        for link in links.iter().filter(|link| link.kind == kind) {
            append_section(&mut text, &format!("## {kind}"), &paragraphs(&package.read(&link.part)?)?);
        }
    }
    Ok(text)
}

pub fn pptx(content: &[u8]) -> Result<String> {
    let mut package = Package(ZipArchive::new(Cursor::new(content))?);
    let main = package.main_part()?;
    let links = package.links(&main)?;
    let mut text = String::new();
    // Slides that were moved keep their file names, so the order is that of this list.
    let ids = elements(&package.read(&main)?, "sldId", |slide| attribute(slide, |key| key.ends_with(":id")))?;
    for (number, id) in (1..).zip(ids) {
        let slide = &links.iter().find(|link| link.id == id).context("a slide is missing")?.part;
        text += &format!("## Slide {number}\n{}", paragraphs(&package.read(slide)?)?);
        for link in package.links(slide)? {
            let heading = match link.kind.as_str() {
                "diagramData" => "### Diagram",
                "notesSlide" => "### Notes",
                _ => continue,
            };
            append_section(&mut text, heading, &paragraphs(&package.read(&link.part)?)?);
        }
        text.push('\n');
    }
    Ok(text)
}

fn append_section(text: &mut String, heading: &str, body: &str) {
    if !body.trim().is_empty() {
        text.extend(["\n", heading, "\n", body]);
    }
}

impl Package<'_> {
    fn read(&mut self, part: &str) -> Result<String> {
        let file = self.0.by_name(part).with_context(|| format!("its part {part}"))?;
        check_size(file.size()).map_err(|problem| anyhow!("unpacked, {problem}"))?;
        let mut xml = String::new();
        file.take(MAX_BYTES).read_to_string(&mut xml)?;
        Ok(xml)
    }

    fn main_part(&mut self) -> Result<String> {
        let main = self.links("")?.into_iter().find(|link| link.kind == "officeDocument");
        Ok(main.context("it holds no document")?.part)
    }

    fn links(&mut self, from: &str) -> Result<Vec<Link>> {
        let (folder, name) = from.split_at(from.rfind('/').map_or(0, |slash| slash + 1));
        let list = format!("{folder}_rels/{name}.rels");
        if self.0.index_for_name(&list).is_none() {
            return Ok(Vec::new());
        }
        let base = url::Url::parse("package:/")?.join(from)?;
        elements(&self.read(&list)?, "Relationship", |link| {
            let [id, kind, target] = ["Id", "Type", "Target"].map(|name| attribute(link, |key| key == name));
            let part = base.join(&target?).ok()?.path().trim_start_matches('/').to_owned();
            Some(Link { id: id?, kind: kind?.rsplit('/').next()?.to_owned(), part })
        })
    }
}

fn elements<T>(xml: &str, name: &str, read: impl Fn(&BytesStart) -> Option<T>) -> Result<Vec<T>> {
    let (mut reader, mut found) = (Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event()? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().as_ref() == name => found.extend(read(&tag)),
            Event::Eof => return Ok(found),
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let found = tag.attributes().flatten().find(|attribute| is_wanted(attribute.key.0))?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// A line for each paragraph, and for each row of a table with `|` after each cell.
fn paragraphs(xml: &str) -> Result<String> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut text, mut in_text, mut open_cells) = (String::new(), false, 0);
    loop {
        match reader.read_event()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                name if UNSEEN.contains(&name) => _ = reader.read_to_end(tag.name())?,
                "t" => in_text = true,
                "tc" => open_cells += 1,
                "tr" => text += "| ",
                "tab" => text.push('\t'),
                "br" | "cr" => text.push(if open_cells > 0 { ' ' } else { '\n' }),
                "noBreakHyphen" => text.push('-'),
                "numPr" => text += "- ",
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => in_text = false,
                "p" if open_cells > 0 => text.push(' '),
                "p" | "tr" if !text.is_empty() && !text.ends_with('\n') => {
                    text.truncate(text.trim_end_matches(' ').len());
                    text.push('\n');
                }
                "tc" => {
                    open_cells -= 1;
                    text += "| ";
                }
                _ => {}
            },
            Event::Text(words) if in_text => text += &words,
            Event::CData(words) if in_text => text += &words,
            Event::GeneralRef(name) if in_text => text += &unescape(&format!("&{};", &*name))?,
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}
