//! The elements of the joined report, until it is written.

use std::io;

use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesText, Event};

/// It holds either text or children. Its text came out of a parser, so XML allows all of it.
#[derive(Clone, Default, PartialEq)]
pub struct Element {
    pub tag: String,
    pub attributes: Vec<(&'static str, String)>,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    pub fn new(tag: &str) -> Self {
        Self { tag: tag.into(), ..Self::default() }
    }

    pub fn with_text(tag: &str, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::new(tag) }
    }

    pub fn with_children(tag: &str, children: Vec<Self>) -> Self {
        Self { children, ..Self::new(tag) }
    }

    pub fn attribute(mut self, name: &'static str, value: impl ToString) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    pub fn document(&self) -> io::Result<String> {
        let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        self.write(&mut writer)?;
        Ok(String::from_utf8(writer.into_inner()).map_err(io::Error::other)? + "\n")
    }

    fn write(&self, writer: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let attributes = self.attributes.iter().map(|(name, value)| (*name, value.as_str()));
        let element = writer.create_element(&*self.tag).with_attributes(attributes);
        if !self.children.is_empty() {
            element.write_inner_content(|writer| {
                self.children.iter().try_for_each(|it| it.write(writer))
            })?;
        } else if !self.text.is_empty() {
            element.write_text_content(BytesText::from_escaped(partial_escape(&*self.text)))?;
        } else {
            element.write_empty()?;
        }
        Ok(())
    }
}
