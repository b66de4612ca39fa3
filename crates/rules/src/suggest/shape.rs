//! From two objections to the traits that a rule against both must ask for.

use crate::traits::{Deed, Trait, Traits, is_in, known, program, subcommand};

/// More would describe one command, and no kind of command.
const MAX_DETAILS: usize = 4;

/// The likely shape first, then narrower ones in case that hits calls which were welcome.
pub(super) fn shapes(left: &Deed, right: &Deed) -> Vec<Traits> {
    let shared = &left.traits & &right.traits;
    let named = &(&left.named | &right.named) & &shared;
    let shapes = match left.program() {
        Some(_) => command_shapes(&shared, &named, left, right),
        None => file_shapes(&shared, &named),
    };
    shapes
        .into_iter()
        .filter(|shape| is_answer_to(shape, left) && is_answer_to(shape, right))
        .collect()
}

/// Whether a rule of this shape is about what the person minded in the deed.
pub(super) fn is_answer_to(shape: &Traits, deed: &Deed) -> bool {
    let is_essential = |one: &&Trait| {
        matches!(
            one,
            Trait::Flag(_)
                | Trait::Sudo
                | Trait::PipedToShell
                | Trait::Code(_)
                | Trait::CodeKind(_)
        )
    };
    let is_place = |one: &Trait| {
        matches!(
            one,
            Trait::Path(_)
                | Trait::FileName(_)
                | Trait::Folder(_)
                | Trait::FileKind(_)
                | Trait::Extension(_)
        )
    };
    let has = |test: &dyn Fn(&Trait) -> bool| shape.iter().any(test);
    let mut essential = deed.named.iter().filter(is_essential).peekable();
    let keeps_the_point = if essential.peek().is_some() {
        essential.any(|one| shape.contains(one))
    } else if deed.named.iter().any(is_operand) {
        has(&is_operand)
            || has(&|one| matches!(one, Trait::Flag(_)))
            || deed.named.iter().any(|one| matches!(one, Trait::Program(_)))
    } else {
        !deed.named.iter().any(is_place) || has(&is_place)
    };
    shape.is_subset(&deed.traits) && keeps_the_point
}

fn is_operand(one: &Trait) -> bool {
    matches!(one, Trait::Operand(_) | Trait::Prefix(_) | Trait::Word(_))
}

fn command_shapes(shared: &Traits, named: &Traits, left: &Deed, right: &Deed) -> Vec<Traits> {
    let only = |one: Trait| shared.contains(&one).then(|| Traits::from([one]));
    let Some(program) = program(shared).filter(|_| !named.contains(&Trait::Sudo)) else {
        return only(Trait::Sudo).or(only(Trait::PipedToShell)).into_iter().collect();
    };
    let select = |test: &dyn Fn(&Trait) -> bool| -> Traits {
        shared.iter().filter(|one| test(one)).cloned().collect()
    };
    if shared.contains(&Trait::PipedToShell) {
        return vec![select(&|one| matches!(one, Trait::Program(_) | Trait::PipedToShell))];
    }
    let head = select(&|one| matches!(one, Trait::Program(_) | Trait::Subcommand(_) | Trait::Sudo));
    let flags =
        select(&|one| matches!(one, Trait::Flag(name) if !is_in(known::COSMETIC_FLAGS, name)));
    let telling_flags = select(&|one| {
        matches!(one, Trait::Flag(_)) && (named.contains(one) || one.is_suspect(shared))
    });
    let telling_operands = least_redundant(select(&|one| is_operand(one) && named.contains(one)));
    let risky_words = least_redundant(select(&|one| is_operand(one) && one.is_destructive(shared)));
    let operands = least_redundant(select(&|one| {
        matches!(one, Trait::Operand(_) | Trait::Prefix(_)) || risky_words.contains(one)
    }));

    let details = if !telling_operands.is_empty() {
        &telling_flags | &telling_operands
    } else if !named.is_empty() || (!telling_flags.is_empty() && !is_in("rm chmod", program)) {
        telling_flags.clone()
    } else if !risky_words.is_empty() {
        &telling_flags | &risky_words
    } else {
        &flags | &operands
    };
    let names_program = |deed: &Deed| {
        deed.named.contains(&Trait::Program(program.to_owned()))
            && subcommand(&deed.named).is_none()
    };
    let lost_subcommand = subcommand(shared).is_none()
        && (subcommand(&left.traits).is_some() || subcommand(&right.traits).is_some());
    let is_specific = if lost_subcommand {
        let spans_subcommands = |one: &Trait| {
            named.contains(one)
                || *one == Trait::Flag("--no-verify".into())
                || risky_words.contains(one)
        };
        (names_program(left) && names_program(right))
            || details.iter().any(spans_subcommands)
            || head.contains(&Trait::Sudo)
    } else {
        let needs_details = subcommand(shared).is_none()
            && (is_in(known::GENERAL_PURPOSE, program) || is_in(known::LOOKS, program));
        !needs_details || !named.is_empty() || !operands.is_empty() || !telling_flags.is_empty()
    };
    let narrowest = &(&flags | &telling_flags) | &least_redundant(&operands | &telling_operands);
    let shape = |details: Traits| {
        head.iter().cloned().chain(details.into_iter().take(MAX_DETAILS)).collect()
    };
    if is_specific { vec![shape(details), shape(narrowest)] } else { Vec::new() }
}

/// Drops each prefix and word that a longer one already holds.
fn least_redundant(traits: Traits) -> Traits {
    let text = |one: &Trait| match one {
        Trait::Operand(text) | Trait::Prefix(text) | Trait::Word(text) => text.to_lowercase(),
        _ => String::new(),
    };
    let holds = |longer: &Trait, one: &Trait| {
        !matches!(longer, Trait::Word(_))
            && text(longer).contains(&text(one))
            && (text(longer) != text(one) || longer < one)
    };
    let is_needed = |one: &&Trait| {
        matches!(one, Trait::Operand(_)) || !traits.iter().any(|longer| holds(longer, one))
    };
    traits.iter().filter(is_needed).cloned().collect()
}

fn file_shapes(shared: &Traits, named: &Traits) -> Vec<Traits> {
    let find = |test: &dyn Fn(&Trait) -> bool| shared.iter().find(|one| test(one)).cloned();
    let Some(tool) = find(&|one| matches!(one, Trait::Edit | Trait::Tool(_))) else {
        return Vec::new();
    };
    let is_telling =
        |one: &Trait| named.contains(one) || (named.is_empty() && one.is_suspect(shared));
    let code = find(&|one| matches!(one, Trait::Code(_) | Trait::CodeKind(_)) && is_telling(one));
    let kind = find(&|one| matches!(one, Trait::FileKind(_)) && is_telling(one));
    let name = find(&|one| matches!(one, Trait::FileName(_)));
    let path = find(&|one| matches!(one, Trait::Path(_)));
    let folder = find(&|one| matches!(one, Trait::Folder(_)) && named.contains(one));
    let extension = find(&|one| matches!(one, Trait::Extension(_)));

    let shape = |parts: &[&Option<Trait>]| -> Traits {
        parts.iter().copied().flatten().chain([&tool]).cloned().collect()
    };
    if code.is_some() && (kind.is_none() || !named.is_empty()) {
        let any_folder = find(&|one| matches!(one, Trait::Folder(_)));
        return vec![shape(&[&code]), shape(&[&code, &extension]), shape(&[&code, &any_folder])];
    }
    let is_name_meant = name
        .as_ref()
        .is_some_and(|name| named.contains(name) || (kind.is_some() && folder.is_none()));
    let place = match is_name_meant {
        true => name,
        false => folder.or(kind).or(extension.filter(|one| named.contains(one))).or(path.clone()),
    };
    match place {
        Some(_) => vec![shape(&[&place]), shape(&[&path.or(place.clone())])],
        None if tool.is_mcp_tool() => vec![shape(&[])],
        None => Vec::new(),
    }
}
