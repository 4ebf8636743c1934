from .command.main import main

raise SystemExit(main())
