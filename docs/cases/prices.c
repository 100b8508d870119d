/* Converts orders to one currency, at a rate that a settings file gives. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double setting(const char* path, const char* key) {
  FILE* file = fopen(path, "r");
  char name[64];
  double value = 0, found = 0;
  while (fscanf(file, "%63s %lf", name, &value) == 2) {
    if (strcmp(name, key) == 0) found = value;
  }
  fclose(file);
  return found;
}

static void write_settings(const char* path) {
  FILE* file = fopen(path, "w");
  for (int i = 0; i < 300; ++i) fprintf(file, "option_%d %d\n", i, i);
  fprintf(file, "rate 1.08\nfee 0.3\n");
  fclose(file);
}

static double convert(int order, double amount) {
  double price = amount * setting("prices.conf", "rate");
  if (order % 100 == 0) price += setting("prices.conf", "fee");
  return price;
}

int main(void) {
  write_settings("prices.conf");
  double total = 0;
  for (int order = 0; order < 20000; ++order) total += convert(order, rand() % 1000);
  printf("%.2f\n", total);
}
