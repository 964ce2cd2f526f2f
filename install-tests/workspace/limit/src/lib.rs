use proc_macro::TokenStream;

#[proc_macro]
pub fn default(_: TokenStream) -> TokenStream {
    "1000".parse().unwrap()
}
