#include "base/address_space.h"
#include "cli/cli.h"

/* This section runs before the constructors of shared libraries. */
__attribute__((section(".preinit_array"),
               used)) static __typeof__(pl_address_space_restart) *const restart =
    pl_address_space_restart;

int main(int argc, char **argv)
{
    return pl_cli_main(argc, argv);
}
