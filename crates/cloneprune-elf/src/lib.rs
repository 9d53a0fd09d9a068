//! Reads ELF files, and turns their functions and resolvers into the core's forms.
