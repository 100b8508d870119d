#include <stdio.h>
#include <wchar.h>

enum { text_size = 900000, motif_size = 4000 };
static wchar_t text[text_size + 1], motif[motif_size + 1];

int main(void) {
  wmemset(text, L'A', text_size);
  wmemset(motif, L'A', motif_size);
  motif[motif_size - 1] = L'C';
  puts(wcsstr(text, motif) ? "found" : "absent");
  return 0;
}
